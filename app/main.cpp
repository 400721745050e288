#include "cli/command_line.h"

int main(int count, char** values)
{
    return streamscope::cli::runCommandLine(count, values);
}
