skua_module(
  USES absl::flat_hash_map absl::flat_hash_set absl::btree absl::inlined_vector absl::strings absl::synchronization
       fmt::fmt Threads::Threads
  PRIVATE absl::time simdjson::simdjson ICU::uc ICU::i18n OpenSSL::Crypto ZLIB::ZLIB
          Boost::headers CURL::libcurl EXPAT::EXPAT ${CSV_LIBRARY} ${ISAL_LIBRARY} ${RE2_LIBRARY} ${STEMMER_LIBRARY} ${XXHASH_LIBRARY} ${ZSTD_LIBRARY})
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_UNITY_BUILD AND NOT SKUA_SANITIZE)
  # A folder is one large unit, in which GCC's usual budgets leave the readers and writers of bytes uninlined.
  target_compile_options(skua_core PRIVATE --param=max-inline-insns-single=200 --param=inline-unit-growth=200
                                           --param=large-function-growth=400)
endif()
