# hitmap_embed(TARGET SYMBOL FILE) compiles a file's bytes into a target of the current folder:
#
#     extern const unsigned char SYMBOL[];    /* followed by a NUL */
#     extern const size_t SYMBOL_size;        /* without it */
#
# FILE is an absolute path, or the name of a target whose output is wanted.

if(CMAKE_SCRIPT_MODE_FILE)
    file(READ ${INPUT} digits HEX)
    string(REGEX REPLACE "(................................)" "\\1\n" digits "${digits}")
    string(REGEX REPLACE "([0-9a-f][0-9a-f])" "0x\\1," bytes "${digits}")
    file(WRITE ${OUTPUT} "#include <stddef.h>\n"
                         "const unsigned char ${SYMBOL}[] = {\n${bytes}0};\n"
                         "const size_t ${SYMBOL}_size = sizeof(${SYMBOL}) - 1;\n")
    return()
endif()

function(hitmap_embed target symbol file)
    set(output ${PROJECT_BINARY_DIR}/generated/${symbol}.c)
    set(input ${file})
    if(TARGET ${file})
        set(input $<TARGET_FILE:${file}>)
    endif()
    add_custom_command(OUTPUT ${output}
        COMMAND ${CMAKE_COMMAND} -DINPUT=${input} -DOUTPUT=${output} -DSYMBOL=${symbol}
                -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
        DEPENDS ${file} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
        COMMENT "Embedding ${symbol}" VERBATIM)
    target_sources(${target} PRIVATE ${output})
endfunction()
