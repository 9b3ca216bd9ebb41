# The program that scripts/fuzz runs. It has only the sources that the targets reach, instrumented for libFuzzer.
set(patterns
  core/alerts/notice.cpp core/base/*.cpp core/batches/*.cpp core/catalog/*.cpp core/dataflows/dataflow.cpp core/engine/*.cpp
  core/feeds/partner.cpp core/find/*.cpp core/import/*.cpp core/jobs/schedule.cpp core/learning/learned.cpp
  core/learning/settings.cpp core/mapping/*.cpp core/ports/*.cpp core/signals/*.cpp core/site/*.cpp config/*.cpp
  adapters/backup/archive.cpp adapters/disk.cpp adapters/duckdb/database.cpp adapters/duckdb/parquet.cpp
  adapters/files/*.cpp api/target.cpp tests/support/doc.cpp tests/support/paths.cpp
  tests/fuzz/*targets.cpp tests/fuzz/libfuzzer.cpp)
list(TRANSFORM patterns PREPEND ${PROJECT_SOURCE_DIR}/)
file(GLOB sources CONFIGURE_DEPENDS ${patterns})

add_executable(skua_fuzz ${sources})
skua_unite_folders(skua_fuzz)
target_include_directories(skua_fuzz PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/tests ${DUCKDB_INCLUDE_DIR})
target_compile_definitions(skua_fuzz PRIVATE SKUA_DUCKDB_LIBRARY="${DUCKDB_INCLUDE_DIR}/libduckdb.so")
# Clang rejects a template of RapidJSON's that nothing instantiates.
target_compile_options(skua_fuzz PRIVATE -fsanitize=fuzzer -fdelayed-template-parsing -w)
# RapidJSON's Stack adds to a null pointer to see that it has no room.
set_source_files_properties(${PROJECT_SOURCE_DIR}/core/base/json_writer.cpp ${PROJECT_SOURCE_DIR}/core/base/json.cpp
                            PROPERTIES COMPILE_OPTIONS -fno-sanitize=pointer-overflow)
target_link_options(skua_fuzz PRIVATE -fsanitize=fuzzer)
foreach(module core config adapters)
  get_target_property(libraries skua_${module} LINK_LIBRARIES)
  list(FILTER libraries EXCLUDE REGEX ^skua_)
  target_link_libraries(skua_fuzz PRIVATE ${libraries})
endforeach()
