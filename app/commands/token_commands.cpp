#include "commands/command.h"
#include "commands/terminal.h"
#include "crypto/sealer.h"

namespace forebay::commands {
namespace {

Exit createToken(Invocation& invocation)
{
    const std::optional<protocol::Role> role = invocation.option<protocol::Role>("role");
    if (!role)
        throw Failure::usage("Give the token a --role: ingest, viewer or operator.");
    const auto created =
        invocation.api().call(client::createToken({*role, invocation.option("name"), invocation.option("tenant")}));
    return invocation.show(created, [&] {
        tell("Created the token " + created.value.name + ". It is shown only this once.");
        print(created.value.token);
    });
}

Exit listTokens(Invocation& invocation)
{
    const auto list = invocation.api().call(client::listTokens(invocation.page()));
    const auto toRow = [](const protocol::Token& token) {
        return cells(token.name, token.role, token.tenantId, token.createdAt, token.id);
    };
    return invocation.show(list, [&] {
        printList(list.value, "No tokens but the first.", {"NAME", "ROLE", "TENANT", "CREATED", "ID"}, toRow);
    });
}

Exit revokeToken(Invocation& invocation)
{
    const QString name = invocation.arguments()[0];
    invocation.api().call(client::revokeToken(name));
    return invocation.show(QJsonObject{{"revoked", name}}, [&] { print("Revoked " + name + "."); });
}

Exit createKey(Invocation& invocation)
{
    const QString path = invocation.arguments()[0];
    const MasterKey key = MasterKey::generate();
    key.save(path);
    return invocation.show(QJsonObject{{"key_file", path}, {"fingerprint", key.fingerprint()}}, [&] {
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
