#include <absl/strings/str_split.h>

#include "api/channel.hpp"
#include "api/routes.hpp"
#include "api/session.hpp"
#include "core/base/text.hpp"

namespace skua::api {
namespace {

constexpr int64_t kMaxWaitSeconds = 60;
/// A filtered page stops looking after this long, even with nothing found.
constexpr Micros kScanTime = 10 * kSecond;
constexpr Micros kWaitStep = 100 * kMillisecond;

/// What a reader asks for, over either transport.
struct Wish {
  DeltaStream stream;
  DeltaFilter filter;
  /// Empty for the oldest delta kept.
  std::optional<DeltaCursor> from;

  DeltaCursor start() const {
    return from ? *from : oldest_cursor(stream.log(), *stream.site->names, stream.snapshot);
  }
};

/// The values of a repeatable parameter. Commas separate them too, except within one that `is_known`.
std::vector<std::string> values_of(const Call& call, std::string_view name, auto&& is_known) {
  std::vector<std::string> values;
  for (const std::string_view given : call.parameters.all(name)) {
    if (is_known(given)) {
      values.emplace_back(given);
    } else {
      for (const absl::string_view part : absl::StrSplit(as_absl(given), ',')) values.emplace_back(part);
    }
  }
  if (std::ranges::any_of(values, &std::string::empty))
    throw invalid(name, quoted(name) + " has an empty value");
  return values;
}

/// A category's snapshot must be in memory, and an archived one stays there only while it is asked for.
void keep_loaded(const Wish& wish, Micros now) {
  if (!wish.stream.snapshot) return;
  const SiteViewPtr view = wish.stream.site->view.get();
  const SnapshotNo number = view->snapshot(*wish.stream.snapshot).number;
  if (wish.filter.categories.empty()) return;
  if (const auto live = wish.stream.site->snapshots.find(number)) (*live)->last_used = now;
}

Wish read_wish(const Call& call) {
  Wish wish{{call.site, {}}, {}, {}};
  const Log& log = wish.stream.log();
  const bool by_category = !call.parameters.all("category").empty();
  if (const auto id = call.parameters.one("snapshotId")) {
    const Snapshot& snapshot = call.view->snapshot(*id);
    wish.stream.snapshot = snapshot.number;
    if (by_category) call.open(snapshot);
  }
  if (const auto after = call.parameters.one("after")) {
    wish.from = after == "now" ? DeltaCursor::after(call.log_end_at_handshake.value_or(log.last()))
                               : DeltaCursor::parse(*after, log);
  }

  DeltaFilter& filter = wish.filter;
  for (const std::string& name : values_of(call, "itemType", [](auto /*name*/) { return false; }))
    filter.types.insert(parse_item_type(name));
  for (const std::string& name :
       values_of(call, "property", [&](std::string_view name) { return is_defined(name, *call.view); })) {
    filter.add_property(name, *call.view);
  }
  const auto products = by_category ? wish.stream.products() : nullptr;
  const CategoryTreePtr tree = products ? products->categories() : std::make_shared<CategoryTree>();
  for (const std::string& name : values_of(
           call, "category", [&](std::string_view name) { return !categories_named(name, *tree).empty(); })) {
    filter.add_category(name, *tree);
  }
  return wish;
}

/// Reads on to the present end of the log, or until the page is full.
void scan(const Call& call, const Wish& wish, size_t limit, DeltaRun::Selection& selection) {
  const Micros deadline = call.service.clock() + kScanTime;
  const Sequence end = wish.stream.log().last();
  while (selection.cursor.sequence <= end && selection.count < limit &&
         selection.deltas.size() < kMaxPageBytes && call.service.clock() < deadline) {
    const auto run = wish.stream.read(selection.cursor);
    const auto products = wish.filter.categories.empty() ? nullptr : wish.stream.products();
    run->select(wish.filter, products.get(), limit, selection);
  }
}

Response get_page(Call& call) {
  const Wish wish = read_wish(call);
  const size_t limit = call.page_size(1000);
  const Micros patience = call.parameters.integer("wait", 0, 0, kMaxWaitSeconds) * kSecond;
  Log& log = wish.stream.log();
  if (wish.filter.empty() && patience == 0) {
    DeltaQuery query;
    query.from = wish.from;
    query.snapshot = wish.stream.snapshot;
    query.limit = limit;
    const auto turn = call.turn_to_read();
    return {DeltaRun(log, *call.site->names, std::move(query)).page()};
  }
  DeltaRun::Selection selection{wish.start()};
  scan(call, wish, limit, selection);
  while (selection.count == 0 && call.site->running && !call.service.registry.stopping &&
         call.service.clock() < call.arrived + patience) {
    call.site->logged.has(selection.cursor.sequence, kWaitStep);
    scan(call, wish, limit, selection);
  }
  // The token may have ended during the wait.
  call.service.caller_with(*bearer_in(call.request.header("Authorization")));
  return {selection.page(log)};
}

/// One subscriber, on its connection's thread.
class Follower {
 public:
  Follower(Session& session, Wish wish, std::string client_id)
      : session_(session),
        wish_(std::move(wish)),
        subscriber_{session.socket(), std::move(client_id), wish_.filter, wish_.start()} {}

  void run() {
    std::shared_ptr<Channel> channel;
    while (is_open(0)) {
      if (!wish_.stream.site->running) {
        if (!is_open(kWaitStep)) return;
        wish_.stream.site = session_.service().find_site(wish_.stream.site->name);
        channel = nullptr;
        continue;
      }
      if (!channel) channel = session_.service().channels->open(wish_.stream);
      if (!catch_up(*channel) || !stay_joined(*channel)) return;
    }
  }

 private:
  bool is_open(Micros patience) {
    const Socket::Event event = session_.wait(patience);
    if (event == Socket::Event::Message) {
      throw invalid("", "a subscriber sends only tokens and pings; the cursor and filters go in the address");
    }
    keep_loaded(wish_, session_.service().clock());
    return event != Socket::Event::Ended;
  }

  /// Sends what the log holds at the subscriber's own pace. At the end it has been told its cursor.
  bool catch_up(Channel& channel) {
    Socket& socket = session_.socket();
    const Log& log = wish_.stream.log();
    for (const Sequence end = log.last(); subscriber_.cursor.sequence <= end;) {
      if (!socket.flush()) return false;
      const SharedText page = channel.catch_up(subscriber_);
      if (!is_open(0)) return false;
      if (page) socket.push(page);
    }
    if (std::exchange(subscriber_.told, subscriber_.cursor) == subscriber_.cursor) return socket.flush();
    return session_.send(DeltaRun::Selection{subscriber_.cursor}.page(log));
  }

  /// It leaves now and then, to be told its cursor. Or that of a filter which passes nothing would expire.
  bool stay_joined(Channel& channel) {
    const Service& service = session_.service();
    const Micros until = service.clock() + service.live.get().sockets.ping_every;
    const Channel::Membership membership(channel, subscriber_);
    for (Micros left = 0;
         subscriber_.is_joined && wish_.stream.site->running && (left = until - service.clock()) > 0;) {
      if (!is_open(left)) return false;
    }
    return true;
  }

  Session& session_;
  Wish wish_;
  Subscriber subscriber_;
};

Response subscribe(Call& call) {
  const Wish wish = read_wish(call);
  // So that a cursor which has expired is refused at the handshake.
  if (wish.from && wish.from->sequence <= wish.stream.log().trimmed()) wish.stream.read(*wish.from);
  return Session(call, scope::kRead).accept([wish, client = std::string(call.caller.id())](Session& session) {
    Follower(session, wish, client).run();
  });
}

}  // namespace

Routes delta_routes() {
  constexpr std::string_view kStream = "/streaming-delta/v1/{site}";
  return {{"GET", kStream, scope::kRead, get_page,
           Accepts{"after", "snapshotId", "itemType", "category", "property", "limit", "wait"}},
          {kSocket, kStream, scope::kRead, subscribe,
           Accepts{"after", "snapshotId", "itemType", "category", "property"}}};
}

}  // namespace skua::api
