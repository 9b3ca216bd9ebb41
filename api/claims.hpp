#pragma once

#include <condition_variable>
#include <mutex>
#include <set>
#include <string>

namespace skua::api {

/// Lets one thread at a time work under a name, such as an idempotency key.
class Claims {
 public:
  /// Waits for the name, and holds it for as long as it lasts.
  class Claim {
   public:
    Claim(Claims& claims, const std::string& name) : claims_(claims) {
      std::unique_lock lock(claims.mutex_);
      claims.freed_.wait(lock, [&] { return !claims.names_.contains(name); });
      name_ = claims.names_.insert(name).first;
    }
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;
    ~Claim() {
      const std::lock_guard lock(claims_.mutex_);
      claims_.names_.erase(name_);
      claims_.freed_.notify_all();
    }

   private:
    Claims& claims_;
    std::set<std::string>::iterator name_;
  };

 private:
  std::mutex mutex_;
  std::condition_variable freed_;
  std::set<std::string> names_;
};

}  // namespace skua::api
