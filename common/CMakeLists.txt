hitmap_component(common USES proto Threads::Threads m PkgConfig::libxxhash PkgConfig::libzstd
                 PkgConfig::libzmq PkgConfig::jansson)
