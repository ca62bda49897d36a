# One library a stage. Each links only stages above it, and none links Qt Gui.

forebay_library(core
    PUBLIC Qt6::Core Qt6::Network Qt6::Sql
    PRIVATE OpenSSL::Crypto PkgConfig::liblz4 PkgConfig::liblzma PkgConfig::libpq PkgConfig::libxxhash
            PkgConfig::libzstd PkgConfig::sqlite3 PkgConfig::tomlplusplus PkgConfig::zlib)
target_include_directories(forebay_core PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
file(GLOB_RECURSE schema_files CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/schemas/*")
qt_add_resources(forebay_core schemas PREFIX / BASE "${PROJECT_SOURCE_DIR}/schemas" FILES ${schema_files})

forebay_library(scan PUBLIC forebay::core PRIVATE Boost::json simdjson::simdjson)
forebay_library(gate PUBLIC forebay::scan PRIVATE Boost::json PkgConfig::re2)
forebay_library(recovery PUBLIC forebay::core)
forebay_library(telemetry PUBLIC forebay::recovery PkgConfig::prometheus-cpp-core)
target_include_directories(forebay_telemetry SYSTEM PUBLIC "${PROTOZERO_INCLUDE_DIR}")
forebay_library(spool PUBLIC forebay::telemetry PRIVATE Boost::headers)
forebay_library(broker PUBLIC forebay::spool PRIVATE forebay::scan PkgConfig::rdkafka)
forebay_library(store PUBLIC forebay::recovery)
forebay_library(deadletters PUBLIC forebay::gate forebay::spool forebay::store)
forebay_library(http PUBLIC forebay::core PRIVATE Boost::headers OpenSSL::SSL)
forebay_library(callbacks PUBLIC forebay::http forebay::store forebay::telemetry)
forebay_library(jobs PUBLIC forebay::callbacks forebay::deadletters)
forebay_library(api PUBLIC forebay::broker forebay::jobs)
forebay_library(gateway PUBLIC forebay::core PRIVATE forebay::api)

# These two run on the sender's side, and link no stage of the gateway.
forebay_library(client PUBLIC forebay::core)
forebay_library(capture PUBLIC forebay::scan)
