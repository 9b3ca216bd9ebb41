#include "actors/actors.hpp"
#include "actors/turns.hpp"

namespace skua::actors {
namespace {

class Definer final : public CollectionActor {
 public:
  Definer(Self& self, SitePtr site, CollectionNo number)
      : self_(self), site_(std::move(site)), number_(number), turns_(self) {
    // A change that was sent before a crash must be in the view before the next is decided.
    amend({}, [](const Collection&) { return Documents(); });
  }

  void on(Define message) override {
    const size_t limit = self_.environment().live.get().limits.properties;
    amend(message.reply, [limit, properties = std::move(message.properties)](const Collection& collection) {
      return define_properties(collection, properties, limit);
    });
  }

  void on(Undefine message) override {
    amend(message.reply, [name = message.property](const Collection& collection) {
      return undefine_property(collection, name);
    });
  }

  void on(Publish message) override { amend(message.reply, publish_collection); }

  void on(DropCollection message) override { amend(message.reply, drop_collection); }

 private:
  void amend(const Reply<Done>& reply, std::function<Documents(const Collection&)> decide) {
    turns_.add([this, reply, decide = std::move(decide)](const Turns::Turn& turn) {
      try {
        // The answer does not come back through this actor, which its own change may stop.
        site_->actor.send(
            Amend{decide(site_->view.get()->collection(number_)),
                  Reply<Done>([reply, turn](Result<Done> result) { reply(std::move(result)); })});
      } catch (const Problem& problem) {
        reply(problem);
      }
    });
  }

  Self& self_;
  SitePtr site_;
  CollectionNo number_;
  Turns turns_;
};

}  // namespace

Self::Factory<CollectionActor> collection_actor(SitePtr site, CollectionNo number) {
  return [=, site = std::move(site)](Self& self) { return std::make_unique<Definer>(self, site, number); };
}

}  // namespace skua::actors
