// Prints the Python code that findings give, as JSON, for check_snippets.py.
#include "explain/words/snippet.h"
#include "formats/json_writer.h"

#include <iostream>

int main()
{
    using namespace streamscope;
    JsonWriter json;
    struct Code {
        std::string_view name;
        std::string_view library;
        std::string_view text;
    };
    std::vector<Code> codes;
    for (const Snippet* snippet : allSnippets()) {
        for (const Code code : {Code{snippet->name(), "pytorch", snippet->texts().pyTorch},
                                Code{snippet->name(), "jax", snippet->texts().jax},
                                Code{snippet->name(), "cupy", snippet->texts().cuPy}}) {
            if (!code.text.empty())
                codes.push_back(code);
        }
    }
    json.objects(codes, [&](const Code& code) {
        json.key("name").value(code.name);
        json.key("library").value(code.library);
        json.key("text").value(trimmed(code.text));
    });
    std::cout << json.text();
}
