#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/commands.hpp"

namespace CLI {
class App;
class Option;
}  // namespace CLI

// How commands are declared. CLI11, which is slow to compile, stays in command.cpp.

namespace skua::cli {

class Option {
 public:
  explicit Option(CLI::Option* option) : option_(option) {}

  Option required() const;
  /// The help shows its present value.
  Option with_default() const;
  Option needs(Option other) const;
  Option excludes(const std::vector<Option>& others) const;
  Option one_of(const std::vector<std::string>& choices) const;
  Option positive() const;
  /// For a list: how many values it takes.
  Option expects(int least, int most) const;
  /// If it is not given, this environment variable stands in.
  Option or_variable(const std::string& name) const;

 private:
  CLI::Option* option_;
};

/// What the help says of a command.
struct Usage {
  std::string name;
  std::string about;
  /// A whole command line.
  std::string example;
};

/// What a command does. It fails by throwing a Problem or, once it has said why, by returning false.
struct Action {
  template <class Work>
  Action(const Work& work)
      : run([work] {
          if constexpr (std::is_void_v<decltype(work())>) {
            work();
            return true;
          } else {
            return work();
          }
        }) {}

  std::function<bool()> run;
};

class CommandLine;

/// A handle to a command of a CommandLine. A command that has others below it is their group's default.
class Command {
 public:
  Command(CommandLine& line, CLI::App& app) : line_(&line), app_(&app) {}

  Command add(const Usage& usage, const Action& action) const;
  /// One that also takes --site and --json.
  Command add_client(const Usage& usage, const Action& action) const;
  /// One that does nothing but hold others.
  Command add_group(const Usage& usage) const;
  Command alias(const std::string& name) const;

  /// `names` are as in "FILE" or "-o,--output". The value is a std::string or an int64_t, an optional one of
  /// those or of a double, or a vector of strings, which a named option fills one value at a time.
  template <class Value>
  Option option(const std::string& names, Value& value, const std::string& about = {}) const;
  Option flag(const std::string& names, bool& value, const std::string& about) const;
  /// --NAME and --no-NAME.
  void toggle(const std::string& name, const std::function<void(bool)>& take, const std::string& about) const;
  /// An option that may be repeated.
  void each(const std::string& names, const std::function<void(const std::string&)>& take,
            const std::string& about) const;
  /// An option whose values go to the server as they are.
  void pass_on(const std::string& names, Parameters& parameters, const std::string& parameter,
               const std::string& about) const;
  Option item_type(const std::string& names = "--type") const;
  /// The item type and --snapshot.
  void target(const std::string& type_names = "--type") const;

  CommonOptions& common() const;
  /// A place for the values of options, which lasts as long as the command line.
  template <class Values>
  Values& make() const {
    return *static_cast<Values*>(keep(std::make_shared<Values>()));
  }

 private:
  void* keep(std::shared_ptr<void> values) const;

  CommandLine* line_;
  CLI::App* app_;
};

/// The tree of commands. It parses once.
class CommandLine {
 public:
  explicit CommandLine(const std::string& version);
  ~CommandLine();

  Command root();

  /// Runs the command that the words after the program's name choose, and returns the exit status.
  int run(const std::vector<std::string>& words);
  /// The whole name of that command, such as "snapshot diff". Throws a Problem if the words are bad usage.
  std::string parse(const std::vector<std::string>& words);
  /// The whole name and the help of every command.
  std::vector<std::pair<std::string, std::string>> helps() const;
  /// The commands, options or choices that the last word may become.
  std::vector<std::string> completions(const std::vector<std::string>& words) const;

 private:
  friend class Command;
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace skua::cli
