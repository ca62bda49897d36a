#pragma once

#include "pages/page.h"

namespace forebay::ui {

Page* makeOverviewPage(Session& session);
Page* makePartitionsPage(Session& session);
Page* makeDeadLettersPage(Session& session);
Page* makeJobsPage(Session& session);
Page* makeCallbacksPage(Session& session);
Page* makeSchemasPage(Session& session);
Page* makeSendPage(Session& session);
Page* makeFindPage(Session& session);
Page* makeSourcesPage(Session& session);
Page* makeIncidentsPage(Session& session);

Page* makeFleetPage(Session& current, const QList<Session*>& fleet);

} // namespace forebay::ui
