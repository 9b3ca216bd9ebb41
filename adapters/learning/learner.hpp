#pragma once

#include <filesystem>
#include <mutex>

#include "adapters/learning/lessons.hpp"
#include "core/base/format_version.hpp"
#include "core/base/published.hpp"
#include "core/ports/analyst.hpp"

namespace skua::learning {

/// Keeps what one site has learned in a folder, and brings it up to date with as little work as it can.
/// Thread-safe.
class Learner {
 public:
  /// If what the folder holds cannot be read, it starts with nothing.
  explicit Learner(std::filesystem::path folder);

  std::shared_ptr<const Learned> learned() const { return learned_.get(); }
  bool is_blank() const { return !std::filesystem::exists(folder_); }

  using Teach = std::function<Lesson::Result(const Lesson&)>;
  /// Says what it did. `scratch` is a path on the same disk for a folder that the
  /// caller removes.
  std::string learn(const Analyst::Sources& sources, Micros now, const std::filesystem::path& scratch,
                    const Teach& teach);
  void adopt(std::string_view outline, const Analyst::FetchLayer& fetch);

 private:
  /// Replacing its file is the commit point.
  struct State {
    FormatVersion version{"what was learned", 1};
    /// As in the last Lesson. The number is 0 if there is no memory to build on.
    uint32_t lesson = 0;
    std::string settings = "{}";
    Micros epoch = 0;
    Micros now = 0;
    uint64_t total = 0;
    bool awaits_time = false;
    /// The keys of the table's files, sorted.
    std::vector<std::string> files;
    /// Names in the folder, the oldest first.
    std::vector<std::string> layers;

    static void fields(auto& self, auto& archive) {
      archive(self.version, self.lesson, self.settings, self.epoch, self.now, self.total, self.awaits_time,
              self.files, self.layers);
    }
  };

  /// Nothing if it cannot build on that state.
  std::optional<State> next_after(State state, const Analyst::Sources& sources, Micros now,
                                  const std::filesystem::path& scratch, const Teach& teach) const;
  void begin_lesson() const;
  void add_layer(State& state, std::filesystem::path made) const;
  void store(const std::filesystem::path& name, std::string_view bytes) const;
  void commit(State state);
  void publish(State state);

  std::filesystem::path folder_;
  std::mutex changing_;
  State state_;
  Published<Learned> learned_;
};

}  // namespace skua::learning
