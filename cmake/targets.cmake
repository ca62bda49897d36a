add_compile_options(-Wall -Wextra -Wshadow -Wnon-virtual-dtor -Woverloaded-virtual -Wimplicit-fallthrough
                    -Wno-missing-field-initializers -fstack-protector-strong)
add_compile_definitions(QT_NO_KEYWORDS QT_DISABLE_DEPRECATED_BEFORE=0x060400 FOREBAY_VERSION="${PROJECT_VERSION}")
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

function(forebay_library name)
    add_library(forebay_${name} STATIC)
    add_library(forebay::${name} ALIAS forebay_${name})
    forebay_sources(forebay_${name} "${CMAKE_CURRENT_SOURCE_DIR}/${name}")
    target_link_libraries(forebay_${name} ${ARGN})
endfunction()
