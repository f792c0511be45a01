# Generated code is included as "NAME.pb-c.h" and is exempt from our warnings.
file(GLOB schemas CONFIGURE_DEPENDS *.proto)
set(output ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${output})

foreach(schema ${schemas})
    get_filename_component(name ${schema} NAME_WE)
    add_custom_command(OUTPUT ${output}/${name}.pb-c.c ${output}/${name}.pb-c.h
        COMMAND ${PROTOC_C} --c_out=${output} -I${CMAKE_CURRENT_SOURCE_DIR} ${schema}
        DEPENDS ${schemas})
    list(APPEND generated ${output}/${name}.pb-c.c)
endforeach()

add_library(proto STATIC ${generated})
target_include_directories(proto SYSTEM PUBLIC ${output})
target_link_libraries(proto PUBLIC PkgConfig::libprotobuf-c)
