hitmap_component(reporter USES common PkgConfig::ncursesw PkgConfig::zlib)
# Only its headers: http_library.c loads the library when it is needed.
target_include_directories(reporter SYSTEM PUBLIC ${libmicrohttpd_INCLUDE_DIRS})

include(${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
hitmap_embed(reporter html_page_css ${CMAKE_CURRENT_SOURCE_DIR}/render/html_page.css)
hitmap_embed(reporter html_page_js ${CMAKE_CURRENT_SOURCE_DIR}/render/html_page.js)
