#include "adapters/cluster/guarded_store.hpp"

#include "core/base/problem.hpp"

namespace skua::cluster {
namespace {

class GuardedWriter final : public ObjectWriter {
 public:
  GuardedWriter(std::unique_ptr<ObjectWriter> writer, std::function<void()> check)
      : writer_(std::move(writer)), check_(std::move(check)) {}

  void write(std::string_view bytes) override { writer_->write(bytes); }
  void commit() override {
    check_();
    writer_->commit();
  }

 private:
  std::unique_ptr<ObjectWriter> writer_;
  std::function<void()> check_;
};

class GuardedStore final : public ObjectStore {
 public:
  GuardedStore(ObjectStorePtr objects, std::function<bool(const std::string&)> may_change)
      : objects_(std::move(objects)), may_change_(std::move(may_change)) {}

  std::unique_ptr<ObjectWriter> create(const std::string& key) override {
    return std::make_unique<GuardedWriter>(objects_->create(key), [this, key] { check(key); });
  }
  void remove(const std::string& key) override {
    check(key);
    objects_->remove(key);
  }

  std::unique_ptr<ObjectReader> open(const std::string& key) override { return objects_->open(key); }
  std::optional<ObjectInfo> stat(const std::string& key) override { return objects_->stat(key); }
  void list(const std::string& prefix, const std::string& after,
            const std::function<bool(const ObjectInfo&)>& visit) override {
    objects_->list(prefix, after, visit);
  }
  LocalFile fetch(const std::string& key) override { return objects_->fetch(key); }
  LocalFile scratch_file(std::string_view name) override { return objects_->scratch_file(name); }
  std::optional<std::string> presign(const std::string& key, Micros now, Micros lifetime) override {
    return objects_->presign(key, now, lifetime);
  }

 private:
  void check(const std::string& key) const {
    if (!may_change_(key))
      throw Problem(Fault::Unavailable, "fenced", "this node is no longer the site's writer");
  }

  ObjectStorePtr objects_;
  std::function<bool(const std::string&)> may_change_;
};

}  // namespace

ObjectStorePtr guarded(ObjectStorePtr objects, std::function<bool(const std::string& key)> may_change) {
  return std::make_shared<GuardedStore>(std::move(objects), std::move(may_change));
}

}  // namespace skua::cluster
