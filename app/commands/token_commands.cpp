#include "commands/command.h"
#include "commands/terminal.h"
#include "crypto/sealer.h"

namespace forebay::commands {
namespace {

using client::Request;

Exit createToken(Invocation& invocation)
{
    if (!invocation.has("role"))
        throw Failure::usage("Give the token a --role: ingest, viewer or operator.");
    const QJsonObject created =
        invocation.api().json(Request::post("tokens", {{"role", invocation.value("role")},
                                                       {"name", invocation.value("name")},
                                                       {"tenant_id", textOrNull(invocation.value("tenant"))}}));
    return invocation.show(created, [&] {
        tell("Created the token " + created["name"].toString() + ". It is shown only this once.");
        print(created["token"].toString());
    });
}

Exit listTokens(Invocation& invocation)
{
    const QJsonObject list = invocation.api().json(Request::get("tokens", invocation.query({"limit", "offset"})));
    return invocation.show(list, [&] {
        printList(list, "No tokens but the first.", {"NAME", "ROLE", "TENANT", "CREATED", "ID"},
                  [](const QJsonObject& token) {
                      return QStringList{cell(token["name"]), cell(token["role"]), cell(token["tenant_id"]),
                                         timeCell(token["created_at"]), cell(token["id"])};
                  });
    });
}

Exit revokeToken(Invocation& invocation)
{
    const QString name = invocation.arguments()[0];
    invocation.api().json({"DELETE", "tokens/" + client::segment(name)});
    return invocation.show({{"revoked", name}}, [&] { print("Revoked " + name + "."); });
}

Exit createKey(Invocation& invocation)
{
    const QString path = invocation.arguments()[0];
    const MasterKey key = MasterKey::generate();
    key.save(path);
    return invocation.show({{"key_file", path}, {"fingerprint", key.fingerprint()}}, [&] {
        print("Wrote " + path + ", fingerprint " + key.fingerprint() +
              ". Give each gateway a copy as its key_file, and back it up.");
    });
}

} // namespace

Commands tokenCommands()
{
    return {
        {"token create",
         "",
         "Makes a token, and prints it; with --tenant, it is bound to that tenant",
         createToken,
         {{"role", "ROLE", "ingest, viewer or operator"}, {"name", "NAME", "Shown as the source of what it sends"}}},
        {"token list", "", "Lists the tokens", listTokens, pageOptions()},
        {"token revoke", "NAME", "Revokes a token, by its name or id", revokeToken},
        {"key create", "FILE", "Makes the key that a fleet shares", createKey, {}, false},
    };
}

} // namespace forebay::commands
