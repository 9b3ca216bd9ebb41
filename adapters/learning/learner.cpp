#include "adapters/learning/learner.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <cmath>

#include "adapters/files/input.hpp"
#include "adapters/learning/local_files.hpp"
#include "core/base/archive.hpp"
#include "core/base/secrets.hpp"
#include "core/learning/learned.hpp"

namespace skua::learning {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kStateFile = "state";
constexpr std::string_view kMemoryFile = "memory.duckdb";
/// There from the start of a lesson to its commit, while the memory may be ahead of the state.
constexpr std::string_view kLessonMark = "learning";
/// A new signal's stored score doubles with each half-life since the epoch.
constexpr double kHalfLivesInEpoch = 100;
/// Each layer is this many times as large as the next, so that they are few and a line is copied few times.
constexpr uint64_t kLayerRatio = 4;

/// DuckDB keeps a journal beside it.
bool is_memory(const fs::path& file) { return file.filename().string().starts_with(kMemoryFile); }

Layer layer_in(const fs::path& path) {
  const auto file = std::make_shared<files::Input>(path);
  return {file->bytes(), file, path.filename()};
}

void write_merged(const fs::path& older, const fs::path& newer, const fs::path& target) {
  constexpr size_t kBufferBytes = size_t{1} << 20;
  const Descriptor file(target, O_WRONLY | O_CREAT | O_TRUNC);
  std::string buffer;
  merge_layers(layer_in(older), layer_in(newer), [&](std::string_view lines) {
    if (buffer.size() + lines.size() < kBufferBytes) return void(buffer += lines);
    file.write(std::exchange(buffer, {}));
    file.write(lines);
  });
  file.write(buffer);
}

double half_lives(Micros time, double days) { return static_cast<double>(time) / kDay / days; }

}  // namespace

Learner::Learner(fs::path folder) : folder_(std::move(folder)) {
  learned_.set(std::make_shared<Learned>());
  if (!fs::exists(folder_ / kStateFile)) return;
  try {
    publish(decode<State>(files::Input(folder_ / kStateFile).bytes()));
  } catch (const Problem& problem) {
    spdlog::warn("{} cannot be read, and will be learned afresh: {}", folder_.string(), problem.what());
  }
}

std::string Learner::learn(const Analyst::Sources& sources, Micros now, const fs::path& scratch,
                           const Teach& teach) {
  const std::lock_guard lock(changing_);
  make_folders(folder_);
  const Settings& settings = sources.settings;
  const double shortest = std::min(settings.half_life_days, settings.trending_half_life_days);
  std::optional<State> next;
  try {
    if (!fs::exists(folder_ / kLessonMark) && state_.lesson > 0 && state_.settings == settings.json() &&
        now >= state_.now && half_lives(now - state_.epoch, shortest) < kHalfLivesInEpoch) {
      next = next_after(state_, sources, now, scratch, teach);
    }
  } catch (const Problem& problem) {
    if (problem.code() != "duckdb") throw;
    spdlog::warn("{} is learned afresh: {}", folder_.string(), problem.what());
  }
  if (next) {
    const uint64_t added = next->total - state_.total;
    commit(*std::move(next));
    return added == 0 ? fmt::format("Nothing is new among {} signals.", state_.total)
                      : fmt::format("Learned from {} more signals, of {} in all.", added, state_.total);
  }
  begin_lesson();
  remove_files(folder_, is_memory);
  State blank;
  blank.settings = settings.json();
  blank.epoch = now;
  commit(next_after(std::move(blank), sources, now, scratch, teach).value());
  return fmt::format("Learned afresh from {} signals.", state_.total);
}

void Learner::adopt(std::string_view outline, const Analyst::FetchLayer& fetch) {
  const std::lock_guard lock(changing_);
  if (outline == learned()->outline()) return;
  State state = outline.empty() ? State() : decode<State>(outline);
  make_folders(folder_);
  for (const fs::path name : state.layers) {
    if (name != name.filename()) throw Problem(Fault::Damaged, "damaged", "a layer's name is a path");
    if (!fs::exists(folder_ / name)) store(name, fetch(name));
  }
  // It may hold a user who has been erased since.
  begin_lesson();
  remove_files(folder_, is_memory);
  commit(std::move(state));
}

std::optional<Learner::State> Learner::next_after(State state, const Analyst::Sources& sources, Micros now,
                                                  const fs::path& scratch, const Teach& teach) const {
  Lesson lesson{.number = state.lesson + 1,
                .memory = folder_ / kMemoryFile,
                .target = scratch / "layer",
                .settings = state.settings,
                .epoch = state.epoch,
                .now = now,
                .select = {},
                .columns = {},
                .since = now,
                .known = state.total};
  Fetched fetched;
  std::vector<std::string> keys;
  {
    signals::Table table = sources.table(signals::Which::Signals);
    std::vector<signals::TableFile> unread;
    for (const signals::TableFile& file : table.files) {
      lesson.total += file.rows;
      if (std::ranges::binary_search(state.files, keys.emplace_back(file.key))) continue;
      unread.push_back(file);
      // One from the future was taken in as of up to a day earlier.
      lesson.since = std::min(lesson.since, (file.first_day - 1) * kDay);
    }
    // A lesson works out each shopper in it twice, so for that many it would be slower than a first one.
    const bool is_much = lesson.total - lesson.known > lesson.known / 4;
    if (state.lesson > 0 && (lesson.total < lesson.known || is_much)) return std::nullopt;
    state.now = now;
    if (state.lesson > 0 && unread.empty() && lesson.total == lesson.known && !state.awaits_time)
      return state;
    lesson.select = fetched.select(table, unread);
    lesson.columns = std::move(table.columns);
  }
  begin_lesson();
  const Lesson::Result result = teach(lesson);
  if (result == Lesson::Result::Refused) return std::nullopt;
  std::ranges::sort(keys);
  state.files = std::move(keys);
  state.lesson = lesson.number;
  state.total = lesson.total;
  state.awaits_time = result == Lesson::Result::AwaitsTime;
  add_layer(state, lesson.target);
  return state;
}

void Learner::begin_lesson() const {
  Descriptor(folder_ / kLessonMark, O_WRONLY | O_CREAT).sync();
  sync_path(folder_);
}

void Learner::add_layer(State& state, fs::path made) const {
  for (; !state.layers.empty(); state.layers.pop_back()) {
    const fs::path older = folder_ / state.layers.back();
    if (fs::file_size(older) > kLayerRatio * fs::file_size(made)) break;
    const fs::path newer = std::exchange(made, made.string() + "+");
    write_merged(older, newer, made);
  }
  install(made, folder_ / state.layers.emplace_back(random_hex(8) + ".layer"));
}

void Learner::store(const fs::path& name, std::string_view bytes) const {
  const fs::path draft = folder_ / "draft";
  Descriptor(draft, O_WRONLY | O_CREAT | O_TRUNC).write(bytes);
  install(draft, folder_ / name);
}

void Learner::commit(State state) {
  store(kStateFile, encode(state));
  remove_files(folder_, [&](const fs::path& file) {
    const std::string name = file.filename();
    return name != kStateFile && !is_memory(file) && std::ranges::count(state.layers, name) == 0;
  });
  publish(std::move(state));
}

void Learner::publish(State state) {
  std::vector<Layer> layers;
  layers.reserve(state.layers.size());
  for (const std::string& name : state.layers) layers.push_back(layer_in(folder_ / name));
  Settings settings;
  settings.update(JsonDocument(state.settings).root());
  const auto faded = [&](double days) { return std::exp2(-half_lives(state.now - state.epoch, days)); };
  const Learned::Scale scale{settings.max_boost, faded(settings.half_life_days),
                             faded(settings.trending_half_life_days)};
  State outline = state;
  outline.lesson = 0;
  outline.files.clear();
  learned_.set(
      std::make_shared<Learned>(std::move(layers), scale, state.layers.empty() ? "" : encode(outline)));
  state_ = std::move(state);
}

}  // namespace skua::learning
