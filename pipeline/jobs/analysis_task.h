#pragma once

#include "jobs/task.h"

namespace forebay::jobs {

// The kinds that send nothing: one scan of the file, with a collector for each kind.
std::unique_ptr<Task> makeAnalysisTask(JobContext& context, const Job& job);

// Throws a Failure if the job's request_json is not one that its kind can run.
void checkFileJobRequest(const Job& job);

} // namespace forebay::jobs
