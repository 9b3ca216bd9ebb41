skua_module(USES skua_config skua_core PRIVATE CURL::libcurl ICU::uc PostgreSQL::PostgreSQL SQLite::SQLite3 spdlog::spdlog)
target_link_libraries(skua_adapters PRIVATE EXPAT::EXPAT LibArchive::LibArchive ${CSV_LIBRARY} ${FREEXL_LIBRARY}
                                            ${MAGIC_LIBRARY} ${RDKAFKA_LIBRARY} ${CMAKE_DL_LIBS})
set_source_files_properties(duckdb/database.cpp duckdb/row_scan.cpp PROPERTIES
  COMPILE_OPTIONS "-isystem;${DUCKDB_INCLUDE_DIR}"
  COMPILE_DEFINITIONS SKUA_DUCKDB_LIBRARY="${DUCKDB_INCLUDE_DIR}/libduckdb.so")
