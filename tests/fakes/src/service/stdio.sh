#!/bin/sh
# An MCP server on standard input and output. Its tools are echo {text}, and run {script}, which
# evaluates the script in the server's own shell and replies with what it left in $reply.
# ERA=stateless makes it speak 2026-07-28 alone. No argument may hold a quote or a backslash.

field() { printf '%s\n' "$line" | sed -n "s/.*\"$1\":\"\([^\"]*\)\".*/\1/p"; }
send() { printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$1"; }
say() {
    text=$(printf '%s' "$1" | tr '\n"\134' '   ')
    send "\"result\":{\"content\":[{\"type\":\"text\",\"text\":\"$text\"}]}"
}

about='"capabilities":{"tools":{}},"serverInfo":{"name":"Practice program","version":"1"}'
fresh='"resultType":"complete","ttlMs":0,"cacheScope":"private"'
schema='"inputSchema":{"type":"object"}'
tools='{"name":"echo",'$schema',"annotations":{"readOnlyHint":true}},{"name":"run",'$schema'}'

echo 'Real servers print banners on the wrong stream too.'
while read -r line; do
    id=$(printf '%s\n' "$line" | sed -n 's/.*"id":\([0-9][0-9]*\).*/\1/p')
    [ -n "$id" ] || continue
    case "${ERA:-sessions} $(field method) $line" in
    'sessions initialize '*) send '"result":{"protocolVersion":"2025-11-25",'"$about}" ;;
    'stateless server/discover '*) send '"result":{"supportedVersions":["2026-07-28"],'"$fresh,$about}" ;;
    *' tools/list '*) send "\"result\":{\"tools\":[$tools]}" ;;
    *' tools/call '*'"name":"echo"'*) say "$(field text)" ;;
    *' tools/call '*)
        reply=
        eval "$(field script)"
        say "$reply"
        ;;
    *) send '"error":{"code":-32601,"message":"Method not found"}' ;;
    esac
done
