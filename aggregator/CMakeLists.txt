hitmap_component(aggregator USES common PkgConfig::sqlite3)
