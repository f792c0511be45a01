# What `cmake --install` puts beside the program, and the .deb and the tarball made of it all.
set(deploy ${CMAKE_CURRENT_LIST_DIR})

# systemd looks under lib/ whatever the platform's library folder is.
install(DIRECTORY ${deploy}/systemd/ DESTINATION lib/systemd/system
        FILES_MATCHING PATTERN "*.service" PATTERN "*.timer")
install(FILES ${deploy}/systemd/sysusers.conf DESTINATION lib/sysusers.d RENAME hitmap.conf)
install(FILES ${deploy}/completion/hitmap.bash
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME hitmap)
install(FILES ${deploy}/monitoring/alerts.yaml ${deploy}/monitoring/grafana-dashboard.json
        DESTINATION ${CMAKE_INSTALL_DATADIR}/hitmap)
install(PROGRAMS ${deploy}/batch/hitmap-tree-merge TYPE BIN)
install(FILES ${PROJECT_SOURCE_DIR}/README.md TYPE DOC OPTIONAL)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs TYPE DOC)

# The manual pages are made from --help, so they need the program and cannot drift from it.
install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND
              \"${deploy}/man/make-pages\" \"$<TARGET_FILE:hitmap>\" \"${PROJECT_BINARY_DIR}/man1\")")
install(DIRECTORY ${PROJECT_BINARY_DIR}/man1 TYPE MAN)

add_custom_target(tarball DEPENDS hitmap VERBATIM
    COMMAND ${deploy}/tarball/make-tarball ${PROJECT_BINARY_DIR}
            hitmap-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_PACKAGE_CONTACT "The hitmap project" CACHE STRING "The package's maintainer")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "Finds false sharing in the perf recordings of many hosts, names the fields
involved, and merges memory and CPU profiles into one report.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS procps) # the units reload with its kill
# Only hosts that record need perf. libdebuginfod is loaded only if DEBUGINFOD_URLS is set,
# libcurl only for an archive in S3, and libmicrohttpd only by serve.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS
    "linux-perf | linux-tools-generic, libdebuginfod1, libcurl4, libmicrohttpd12, ca-certificates")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, parallel")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${deploy}/debian/postinst ${deploy}/debian/prerm
    ${deploy}/debian/postrm)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
