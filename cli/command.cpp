#include "cli/command.hpp"

#include <CLI/CLI.hpp>

#include "cli/mappings.hpp"
#include "cli/terminal.hpp"
#include "core/base/json_writer.hpp"
#include "core/base/text.hpp"

namespace skua::cli {
namespace {

constexpr int kStatusFailed = 1;
constexpr int kStatusBadUsage = 2;

std::string whole_name(const CLI::App& command) {
  const CLI::App* parent = command.get_parent();
  return parent->get_parent() == nullptr ? command.get_name()
                                         : whole_name(*parent) + " " + command.get_name();
}

std::vector<const CLI::App*> commands_below(const CLI::App& command) { return command.get_subcommands({}); }

void gather_helps(const CLI::App& group, std::vector<std::pair<std::string, std::string>>& helps) {
  for (const CLI::App* command : commands_below(group)) {
    helps.emplace_back(whole_name(*command), command->help());
    gather_helps(*command, helps);
  }
}

void report_failure(std::string_view code, const std::string& message, bool as_json) {
  print_remark("skua: " + message);
  if (!as_json || code == "output") return;
  JsonWriter out;
  out.begin_object().key("error").begin_object().member("code", code).member("message", repair_utf8(message));
  print_line(out.end_object().end_object().take());
}

/// What `one_of` allows. CLI11 keeps it only as a description: TEXT:{a,b}.
std::vector<std::string> choices_of(const CLI::Option& option) {
  const std::string type = option.get_type_name();
  const size_t brace = type.find('{');
  if (brace == std::string::npos) return {};
  return CLI::detail::split(type.substr(brace + 1, type.rfind('}') - brace - 1), ',');
}

}  // namespace

Option Option::required() const { return Option(option_->required()); }
Option Option::with_default() const { return Option(option_->capture_default_str()); }
Option Option::needs(Option other) const { return Option(option_->needs(other.option_)); }
Option Option::positive() const { return Option(option_->check(CLI::PositiveNumber)); }
Option Option::expects(int least, int most) const { return Option(option_->expected(least, most)); }
Option Option::or_variable(const std::string& name) const { return Option(option_->envname(name)); }

Option Option::excludes(const std::vector<Option>& others) const {
  for (const Option other : others) option_->excludes(other.option_);
  return *this;
}

Option Option::one_of(const std::vector<std::string>& choices) const {
  return Option(option_->check(CLI::IsMember(choices)));
}

struct CommandLine::State {
  /// CLI11 takes the words last first.
  void parse(const std::vector<std::string>& words) { app.parse(std::vector(words.rbegin(), words.rend())); }

  CLI::App app{"Skua, a streaming product catalog", "skua"};
  CommonOptions common;
  std::vector<std::shared_ptr<void>> values;
  const CLI::App* chosen = nullptr;
  std::function<bool()> action;
};

Command Command::add_group(const Usage& usage) const {
  CLI::App* command = app_->add_subcommand(usage.name, usage.about)->require_subcommand(1);
  return {*line_, *command->footer("Example:\n  " + usage.example)};
}

Command Command::add(const Usage& usage, const Action& action) const {
  const Command command = add_group(usage);
  // CLI11 calls back from the innermost command outwards.
  command.app_->require_subcommand(0, 1)->callback([&state = *line_->state_, app = command.app_, action] {
    if (state.chosen != nullptr) return;
    state.chosen = app;
    state.action = action.run;
  });
  return command;
}

Command Command::add_client(const Usage& usage, const Action& action) const {
  const Command command = add(usage, action);
  command.option("--site", common().target.site, "The site").with_default();
  command.flag("--json", common().json, "Print JSON, for scripts");
  return command;
}

Command Command::alias(const std::string& name) const { return {*line_, *app_->alias(name)}; }

template <class Value>
Option Command::option(const std::string& names, Value& value, const std::string& about) const {
  CLI::Option* option = app_->add_option(names, value, about);
  if (!option->get_positional()) option->allow_extra_args(false);
  return Option(option);
}

template Option Command::option(const std::string&, std::string&, const std::string&) const;
template Option Command::option(const std::string&, int64_t&, const std::string&) const;
template Option Command::option(const std::string&, std::optional<std::string>&, const std::string&) const;
template Option Command::option(const std::string&, std::optional<int64_t>&, const std::string&) const;
template Option Command::option(const std::string&, std::optional<double>&, const std::string&) const;
template Option Command::option(const std::string&, std::vector<std::string>&, const std::string&) const;

Option Command::flag(const std::string& names, bool& value, const std::string& about) const {
  return Option(app_->add_flag(names, value, about));
}

void Command::toggle(const std::string& name, const std::function<void(bool)>& take,
                     const std::string& about) const {
  app_->add_flag_function("--" + name + ",!--no-" + name, [take](int64_t sum) { take(sum > 0); }, about);
}

void Command::each(const std::string& names, const std::function<void(const std::string&)>& take,
                   const std::string& about) const {
  app_->add_option(names, about)->take_all()->type_name("TEXT")->each(take);
}

void Command::pass_on(const std::string& names, Parameters& parameters, const std::string& parameter,
                      const std::string& about) const {
  each(
      names, [&parameters, parameter](const std::string& value) { parameters.add(parameter, value); }, about);
}

Option Command::item_type(const std::string& names) const {
  return option(names, common().target.type, "product, category, content or region").with_default();
}

void Command::target(const std::string& type_names) const {
  item_type(type_names);
  option("--snapshot", common().target.snapshot, "A snapshot's id, in place of the active one");
}

CommonOptions& Command::common() const { return line_->state_->common; }

void* Command::keep(std::shared_ptr<void> values) const {
  return line_->state_->values.emplace_back(std::move(values)).get();
}

CommandLine::CommandLine(const std::string& version) : state_(std::make_unique<State>()) {
  state_->app.set_version_flag("--version", "skua " + version);
  state_->app.require_subcommand(0, 1)->footer(
      "SKUA_URL and SKUA_TOKEN name the server. Without them, the commands use the local one.\n"
      "`skua COMMAND --help` shows a command's options.\n\n"
      "Example:\n  skua import products.csv && skua find oat milk");
}

CommandLine::~CommandLine() = default;

Command CommandLine::root() { return {*this, state_->app}; }

int CommandLine::run(const std::vector<std::string>& words) {
  try {
    state_->parse(words);
  } catch (const CLI::Success& answer) {
    return state_->app.exit(answer);
  } catch (const CLI::ParseError& error) {
    print_remark(std::string("skua: ") + error.what() + ". See --help");
    return kStatusBadUsage;
  }
  if (state_->chosen == nullptr) {
    std::cerr << state_->app.help();
    return kStatusBadUsage;
  }
  const bool as_json = state_->common.json;
  try {
    if (state_->action()) return 0;
  } catch (const Explained& problem) {
    report_failure(problem.code(), problem.what(), as_json);
    for (const std::string& line : problem.lines) print_remark(line);
  } catch (const Problem& problem) {
    report_failure(problem.code(), problem.what(), as_json);
  } catch (const std::exception& error) {
    report_failure("internal", error.what(), as_json);
  }
  return kStatusFailed;
}

std::string CommandLine::parse(const std::vector<std::string>& words) {
  try {
    state_->parse(words);
  } catch (const CLI::ParseError& error) {
    throw invalid("", error.what());
  }
  return state_->chosen != nullptr ? whole_name(*state_->chosen) : "";
}

std::vector<std::pair<std::string, std::string>> CommandLine::helps() const {
  std::vector<std::pair<std::string, std::string>> helps;
  gather_helps(state_->app, helps);
  return helps;
}

std::vector<std::string> CommandLine::completions(const std::vector<std::string>& words) const {
  const std::string typed = words.empty() ? "" : words.back();
  const CLI::App* command = &state_->app;
  // The option whose value comes next.
  const CLI::Option* open = nullptr;
  bool has_arguments = false;
  for (size_t i = 0; i + 1 < words.size(); ++i) {
    if (std::exchange(open, nullptr) != nullptr) continue;
    const auto below =
        command->get_subcommands([&](const CLI::App* one) { return one->check_name(words[i]); });
    if (words[i].starts_with('-')) {
      open = command->get_option_no_throw(words[i]);
      if (open != nullptr && open->get_items_expected_max() == 0) open = nullptr;
    } else if (!below.empty()) {
      command = below.front();
    } else {
      has_arguments = true;
    }
  }
  std::vector<std::string> found;
  if (open != nullptr) {
    found = choices_of(*open);
  } else if (typed.starts_with('-')) {
    for (const CLI::Option* option : command->get_options()) {
      for (const std::string& name : option->get_lnames()) found.push_back("--" + name);
    }
  } else if (!has_arguments) {
    const auto arguments = command->get_options([](const CLI::Option* one) { return one->get_positional(); });
    if (!arguments.empty()) found = choices_of(*arguments.front());
    for (const CLI::App* below : commands_below(*command)) found.push_back(below->get_name());
  }
  std::erase_if(found, [&](const std::string& word) { return word.empty() || !word.starts_with(typed); });
  return found;
}

}  // namespace skua::cli
