# Each commands/NAME.c defines `const struct command NAME_command`; main.c gets the list from here.
file(GLOB commands CONFIGURE_DEPENDS commands/*.c)
foreach(command ${commands})
    get_filename_component(name ${command} NAME_WE)
    string(APPEND command_list "COMMAND(${name})\n")
endforeach()
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/command_list.h CONTENT "${command_list}")

hitmap_component(cli USES common collector aggregator reporter demo EXCLUDE "/cli/main\\.c$")

add_executable(hitmap main.c)
target_compile_options(hitmap PRIVATE ${HITMAP_WARNINGS})
target_link_libraries(hitmap PRIVATE cli)
install(TARGETS hitmap)
