#include "cli/commands/all.hpp"
#include "cli/operating.hpp"
#include "cli/watching.hpp"

namespace skua::cli {
namespace {

struct ControlOptions {
  std::optional<std::string> site;
  std::string name;
  std::optional<std::string> text;
  std::optional<std::string> length;
  std::optional<int64_t> number;
};

void add_control(Command root) {
  namespace control = protocol::control;
  using Of = control::List::Of;
  CommonOptions& common = root.common();
  auto& options = root.make<ControlOptions>();
  const auto add = [&](Command parent, const Usage& usage, const std::function<control::Message()>& make) {
    const Command command = parent.add(usage, [&, make] { return send_control(common, make()); });
    command.option("--site", options.site, "The site");
    command.flag("--json", common.json, "Print JSON, for scripts");
    return command;
  };
  const auto site = [&] { return options.site.value_or(common.target.site); };
  const auto list = [&](Of of) { return [&options, of] { return control::List{of, options.site}; }; };
  const Command group =
      add(root, {"control", "Watch and steer the server", "skua control pause postgres"}, list(Of::Actors));
  add(group, {"actors", "Show the tree of actors", "skua control actors --site default"}, list(Of::Actors));
  add(group, {"sinks", "Show each sink's state and lag", "skua control sinks"}, list(Of::Sinks));
  add(group, {"jobs", "Show the scheduled jobs", "skua control jobs"}, list(Of::Jobs));

  const auto add_action = [&](control::Action action, const std::string& about) {
    const std::string verb(name_of(action));
    add(group, {verb, about, "skua control " + verb + " postgres"},
        [&options, site, action]() -> control::Message {
          // Only a site's own actor has no slash in its name.
          const std::string& name = options.name;
          if (name.find('/') != std::string::npos || name == site()) return control::ActOnActor{action, name};
          return control::ActOnSink{action, site(), name};
        })
        .option("NAME", options.name, "A sink, such as find, or an actor's name in the tree")
        .required();
  };
  add_action(control::Action::Pause, "Pause a sink or an actor");
  add_action(control::Action::Resume, "Resume a sink or an actor");
  add_action(control::Action::Restart, "Restart a sink or an actor");
  add_action(control::Action::Verify, "Compare a sink with the store");
  add_action(control::Action::Resync, "Mend a sink from the store");
  add(group, {"run", "Run a job now", "skua control run feeds.delta"},
      [&options, site] { return control::RunJob{site(), options.name}; })
      .option("JOB", options.name)
      .required();
  add(group, {"log-level", "Show or set the log level", "skua control log-level debug"}, [&] {
    return control::SetLogLevel{options.text};
  }).option("LEVEL", options.text, "debug, info, warn or error");
  add(group, {"reload", "Read the config file again", "skua control reload"},
      [] { return control::ReloadConfig(); });
  add(group,
      {"drain", "Refuse writes, and wait until the sinks have everything", "skua control drain --wait 120"},
      [&] { return control::BeginDrain{options.number}; })
      .option("--wait", options.number, "For at most this many seconds; 60 by default");
  add(group, {"undrain", "Take writes again", "skua control undrain"}, [] { return control::EndDrain(); });
  const Command clock = add(
      group,
      {"clock", "Show the server's time, or set that of an ephemeral one", "skua control clock --advance 1d"},
      [&] { return control::SetClock{options.text, options.length}; });
  const Option time = clock.option("TIME", options.text, "Such as 2027-11-26T09:00:00Z");
  clock.option("--advance", options.length, "Move it on by this long, such as 90m or 1d").excludes({time});
  const Command audit =
      add(group, {"audit", "Show who did what, newest first", "skua control audit --limit 20"},
          [&] { return control::ReadAudit{options.site, options.number, options.text}; });
  audit.option("--limit", options.number, "How many to show; 100 by default");
  audit.option("--cursor", options.text, "Where the last list ended");
}

void add_jobs(Command root) {
  const CommonOptions& common = root.common();
  auto& job = root.make<std::string>();
  const auto list = [&] { list_jobs(common); };
  const Command group =
      root.add_client({"jobs", "List and run scheduled jobs", "skua jobs run feeds.snapshot"}, list);
  group.add_client({"list", "List the jobs", "skua jobs list"}, list);
  const auto add = [&](const Usage& usage, auto action) {
    group.add_client(usage, [&, action] { action(common, job); }).option("JOB", job).required();
  };
  add({"show", "Show a job's last runs", "skua jobs show feeds.delta"}, show_job);
  add({"run", "Run a job now, and wait until it is done", "skua jobs run signals.aggregate"}, run_job);
}

void add_alerts(Command root) {
  const CommonOptions& common = root.common();
  auto& all = root.make<bool>();
  const Command group =
      root.add_client({"alerts", "List alerts", "skua alerts --all"}, [&] { list_alerts(common, all); });
  group.flag("--all", all, "Also those that are resolved");
  group.add_client({"test", "Send a test message by each channel", "skua alerts test"},
                   [&] { return test_alerts(common); });
  root.add_client({"cluster", "Show each site's writer, and how far this node is behind", "skua cluster"},
                  [&] { show_cluster(common); });
}

}  // namespace

void add_control_commands(Command root) {
  add_control(root);
  add_jobs(root);
  add_alerts(root);
}

}  // namespace skua::cli
