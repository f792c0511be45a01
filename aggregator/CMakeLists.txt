hitmap_component(aggregator USES common PkgConfig::sqlite3 PkgConfig::expat)
# Only its headers: s3_client.c loads the library when it is needed.
target_include_directories(aggregator SYSTEM PRIVATE ${libcurl_INCLUDE_DIRS})
