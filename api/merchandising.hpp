#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "core/site/documents.hpp"

namespace skua::find {
class Merchandising;
}

namespace skua::api {

/// Each site's synonyms, stop words and rules, read from its settings once for each change. Thread-safe.
class MerchandisingCache {
 public:
  std::shared_ptr<const find::Merchandising> get(const std::string& site,
                                                 const std::shared_ptr<const Documents>& settings);

 private:
  struct Entry {
    std::mutex mutex;
    std::shared_ptr<const Documents> settings;
    std::shared_ptr<const find::Merchandising> merchandising;
  };

  std::mutex mutex_;
  std::map<std::string, Entry> sites_;
};

}  // namespace skua::api
