# One library a stage. Each links only stages above it, and none links Qt Gui.

forebay_library(base PUBLIC Qt6::Core Boost::headers)
target_include_directories(forebay_base PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
file(GLOB_RECURSE schema_files CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/schemas/*")
qt_add_resources(forebay_base schemas PREFIX / BASE "${PROJECT_SOURCE_DIR}/schemas" FILES ${schema_files})

forebay_library(protocol PUBLIC forebay::base)
forebay_library(crypto PUBLIC forebay::base PRIVATE OpenSSL::Crypto PkgConfig::liblz4 PkgConfig::libxxhash)
forebay_library(config PUBLIC forebay::crypto Qt6::Network PRIVATE PkgConfig::libpq PkgConfig::tomlplusplus)
forebay_library(sql PUBLIC forebay::config forebay::protocol Qt6::Sql PRIVATE PkgConfig::libpq PkgConfig::sqlite3)
forebay_library(scan
    PUBLIC forebay::crypto
    PRIVATE Boost::json simdjson::simdjson PkgConfig::liblzma PkgConfig::libzstd PkgConfig::zlib)
forebay_library(gate PUBLIC forebay::protocol forebay::scan PRIVATE Boost::json PkgConfig::re2)
forebay_library(recovery PUBLIC forebay::sql)
forebay_library(telemetry PUBLIC forebay::recovery PkgConfig::prometheus-cpp-core)
target_include_directories(forebay_telemetry SYSTEM PUBLIC "${PROTOZERO_INCLUDE_DIR}")
forebay_library(spool PUBLIC forebay::telemetry)
forebay_library(broker PUBLIC forebay::spool PRIVATE forebay::scan PkgConfig::rdkafka)
forebay_library(store PUBLIC forebay::recovery)
forebay_library(deadletters PUBLIC forebay::gate forebay::spool forebay::store)
forebay_library(sources PUBLIC forebay::spool forebay::store)
forebay_library(http  PUBLIC forebay::base Qt6::Network PRIVATE OpenSSL::SSL PkgConfig::libcurl)
forebay_library(callbacks PUBLIC forebay::http forebay::store forebay::telemetry)
forebay_library(incidents PUBLIC forebay::callbacks)
forebay_library(jobs PUBLIC forebay::callbacks forebay::deadletters forebay::sources)
forebay_library(api PUBLIC forebay::broker forebay::incidents forebay::jobs)
forebay_library(gateway PUBLIC forebay::config PRIVATE forebay::api)

# These two run on the sender's side, and link no stage of the gateway, and no SQL.
forebay_library(client PUBLIC forebay::config forebay::protocol)
forebay_library(capture PUBLIC forebay::protocol forebay::scan)
forebay_optimise_lightly(client gateway)
