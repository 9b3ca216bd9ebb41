#pragma once

#include "core/dataflows/memory.hpp"
#include "core/ports/object_store.hpp"

namespace skua::loader {

/// A file at a dataflow's source, and what the dataflow remembers of it.
struct Arrival {
  ObjectInfo info;
  dataflows::FileRecord record;
};

/// A private copy of one version of a file. No writer can change it under the readers, which read it twice.
struct Copy {
  LocalFile path;
  Digest content;
  /// Whether it starts with the content that was last read.
  bool extends = false;
};

/// The files at a dataflow's source.
class Inbox {
 public:
  struct Listing {
    /// Those that are new, or have been written since they were dealt with.
    std::vector<Arrival> fresh;
    /// The others that a Delivery of those numbers read.
    std::vector<Arrival> delivered;
    /// How many stand as failed, and why the first does.
    size_t failed = 0;
    std::string first_error;
  };

  /// `pace` is called often, and throws to stop the work.
  Inbox(ObjectStorePtr store, const dataflows::Dataflow& flow, const dataflows::Memory& memory,
        std::function<void()> pace)
      : store_(std::move(store)), flow_(flow), memory_(memory), pace_(std::move(pace)) {}

  Listing list(const std::set<uint64_t>& deliveries = {}) const;

  /// Nothing if the file is no longer the version that was listed.
  std::optional<Copy> copy(const Arrival& file) const;

 private:
  ObjectStorePtr store_;
  const dataflows::Dataflow& flow_;
  const dataflows::Memory& memory_;
  std::function<void()> pace_;
};

/// The oldest first, so that the newest has the last word.
void sort_by_age(std::vector<Arrival>& files);

}  // namespace skua::loader
