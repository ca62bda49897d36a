add_compile_options(-Wall -Wextra -Wshadow -Wnon-virtual-dtor -Woverloaded-virtual -Wimplicit-fallthrough
                    -Wno-missing-field-initializers -fstack-protector-strong)
add_compile_definitions(QT_NO_KEYWORDS QT_DISABLE_DEPRECATED_BEFORE=0x060400 FOREBAY_VERSION="${PROJECT_VERSION}")
add_compile_options(-pthread) # some libraries ask for it, and the precompiled header must be made with the same flags
add_link_options(LINKER:--as-needed LINKER:-z,relro)
if(FOREBAY_WERROR)
    add_compile_options(-Werror)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # GCC reports these wrongly, in the standard library's inlined code and in coroutines' frames.
    add_compile_options(-Wno-maybe-uninitialized -Wno-restrict -Wno-mismatched-new-delete -Wno-subobject-linkage)
endif()
if(FOREBAY_SANITIZE)
    add_compile_options(-fsanitize=${FOREBAY_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${FOREBAY_SANITIZE})
endif()
if(FOREBAY_FUZZERS)
    # Tracing comparisons took most of the time in parsers that go byte by byte. The dictionary has their keywords.
    add_compile_options(-fno-sanitize-coverage=trace-cmp)
endif()

# A target made of the .cpp files in `directory`, compiled as one unit: Qt's and Boost's headers cost more than our code.
function(forebay_sources target directory)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${directory}/*.cpp" "${directory}/*.h")
    target_sources(${target} PRIVATE ${sources})
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endfunction()

# The headers that nearly every library reads are compiled once.
file(CONFIGURE OUTPUT precompiled.cpp CONTENT "")
add_library(forebay_precompiled OBJECT "${PROJECT_BINARY_DIR}/precompiled.cpp")
target_link_libraries(forebay_precompiled PRIVATE Qt6::Core Boost::headers)
target_precompile_headers(forebay_precompiled PRIVATE
    <QDateTime> <QDir> <QJsonArray> <QJsonDocument> <QJsonObject> <QProcessEnvironment> <QRegularExpression> <QTimer>
    <QUrl> <QVariant> <boost/describe.hpp> <deque> <future> <mutex> <ranges> <span>)

function(forebay_library name)
    add_library(forebay_${name} STATIC)
    add_library(forebay::${name} ALIAS forebay_${name})
    forebay_sources(forebay_${name} "${CMAKE_CURRENT_SOURCE_DIR}/${name}")
    target_link_libraries(forebay_${name} ${ARGN})
    target_precompile_headers(forebay_${name} REUSE_FROM forebay_precompiled)
endfunction()

# For code that waits for a person or the network, where full optimisation would only lengthen the build.
function(forebay_optimise_lightly)
    foreach(name ${ARGN})
        target_compile_options(forebay_${name} PRIVATE $<$<CONFIG:Release>:-O1>)
    endforeach()
endfunction()
