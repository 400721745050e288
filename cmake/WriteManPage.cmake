# cmake -DPROGRAM=... -DVERSION=... -DTEMPLATE=... -DOUTPUT=... -P WriteManPage.cmake
# The commands and options come from the program's own --help, so the two cannot disagree.

function(help_of result)
    execute_process(COMMAND "${PROGRAM}" ${ARGN} --help OUTPUT_VARIABLE text COMMAND_ERROR_IS_FATAL ANY)
    set(${result} "${text}" PARENT_SCOPE)
endfunction()

help_of(overview)
if(NOT overview MATCHES "\n(Subcommands|SUBCOMMANDS):\n(( [^\n]*\n)+)")
    message(FATAL_ERROR "${PROGRAM} --help lists no commands")
endif()
string(REGEX MATCHALL "\n  [a-z-]+" names "\n${CMAKE_MATCH_2}")

set(COMMANDS "")
foreach(name IN LISTS names)
    string(STRIP "${name}" name)
    help_of(text ${name})
    string(REPLACE "\\" "\\e" text "${text}")
    # The entry for --help, the group headings, and the footer that every command repeats.
    string(REGEX REPLACE "\n +-h, *--help[^\n]*" "" text "${text}")
    string(REGEX REPLACE "\n\n[A-Za-z]+:\n" "\n" text "${text}")
    string(REGEX REPLACE "\n\n[A-Za-z]+:\n" "\n" text "${text}")
    string(REGEX REPLACE "\n+A TRACE is .*" "\n" text "${text}")
    string(REGEX REPLACE "\nUsage: ([^\n]*)" "\n.PP\n.B \\1" text "${text}")
    # An option's description begins in column 30, of the next line if need be. A tab comes to mark the place.
    string(REGEX REPLACE " *\n    +" "\t" text "${text}")
    string(REPLACE "\n" "\n\n" text "${text}")
    string(REPEAT "[^\n\t]" 28 column)
    string(REGEX REPLACE "\n  (${column})([^\n\t]*)\n" "\n  \\1\t\\2\n" text "${text}")
    string(REGEX REPLACE " (Excludes|Needs):[^\t\n]*| REQUIRED| TEXT" "" text "${text}")
    string(REGEX REPLACE "\n  ([^\t\n]*[^ \t\n]) *\t?" "\n.TP\n.B \\1\n\\\\&" text "${text}")
    string(REGEX REPLACE "\n+" "\n" text "${text}")
    string(REPLACE "-" "\\-" text "${text}")
    string(APPEND COMMANDS ".SS ${name}\n${text}")
endforeach()
string(STRIP "${COMMANDS}" COMMANDS)
configure_file("${TEMPLATE}" "${OUTPUT}.txt" @ONLY)
file(ARCHIVE_CREATE OUTPUT "${OUTPUT}" PATHS "${OUTPUT}.txt" FORMAT raw COMPRESSION GZip)
