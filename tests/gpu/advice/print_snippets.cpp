// Prints the code that findings give, as JSON, for check_snippets.py.
#include "explain/snippet.h"
#include "formats/json_writer.h"

#include <iostream>

int main()
{
    using namespace streamscope;
    JsonWriter json;
    json.objects(allSnippets(), [&](const Snippet& snippet) {
        json.key("causes").array(snippet.causes.list(), [&](Cause cause) { json.value(nameOf(cause)); });
        json.key("library").value(nameOf(snippet.library));
        json.key("evidence").value(nameOf(snippet.evidence));
        json.key("text").value(snippet.text);
    });
    std::cout << json.text();
}
