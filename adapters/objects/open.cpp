#include "adapters/objects/open.hpp"

#include "adapters/objects/folder.hpp"
#include "core/base/problem.hpp"

namespace skua::objects {

Stores open_stores(const config::StorageSettings& /*settings*/, const std::filesystem::path& data_folder,
                   const std::function<bool()>& /*stopping*/) {
  const std::filesystem::path scratch = data_folder / "scratch";
  std::filesystem::remove_all(scratch);
  return {open_folder(data_folder / "storage", scratch), [scratch](const std::string& address) {
            const std::string path = address.starts_with("file://") ? address.substr(7) : address;
            if (!path.starts_with('/')) throw invalid("source", quoted(address) + " is not an absolute path");
            return folder_at(path, scratch);
          }};
}

}  // namespace skua::objects
