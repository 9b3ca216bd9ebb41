skua_module(
  USES absl::flat_hash_map absl::flat_hash_set absl::btree absl::inlined_vector absl::strings absl::synchronization
       fmt::fmt Threads::Threads
  PRIVATE absl::time simdjson::simdjson ICU::uc ICU::i18n OpenSSL::Crypto ZLIB::ZLIB
          Boost::headers CURL::libcurl EXPAT::EXPAT ${CSV_LIBRARY} ${ISAL_LIBRARY} ${RE2_LIBRARY} ${STEMMER_LIBRARY} ${XXHASH_LIBRARY} ${ZSTD_LIBRARY})
