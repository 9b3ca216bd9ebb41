#pragma once

#include <memory>

#include "core/base/published.hpp"
#include "core/base/reply.hpp"

namespace skua::protocol {

template <class Message>
class Handler {
 public:
  virtual ~Handler() = default;
  virtual void on(Message message) = 0;
};

/// The messages that an actor takes. An actor implements this, and typed_actor.hpp makes it a CAF interface.
template <class... Messages>
class Interface : public Handler<Messages>... {
 public:
  using Handler<Messages>::on...;
};

/// Where to send an actor its messages, from any thread. Copies follow the actor across restarts.
/// While there is no actor, a message is dropped, and its Reply says so.
template <class ActorInterface>
class Address {
 public:
  template <class Message>
  void send(Message message) const {
    if (const auto mailbox = mailbox_->get()) (*mailbox)->on(std::move(message));
  }

  /// Sends a message that has a `reply`, and blocks until the answer is there. Never call it in an actor.
  template <class Message>
  auto ask(Message message) const {
    return ask_later(std::move(message)).get();
  }

  template <class Message>
  auto ask_later(Message message) const {
    auto awaited = awaited_for(message.reply);
    message.reply = awaited.reply();
    send(std::move(message));
    return awaited;
  }

  /// A copy that stays with the present run of the actor.
  Address pinned() const {
    Address copy;
    copy.mailbox_->set(mailbox_->get());
    return copy;
  }

  /// For the runtime: `mailbox` passes each message on to the actor.
  void bind(std::unique_ptr<ActorInterface> mailbox) const {
    mailbox_->set(std::make_shared<Mailbox>(std::move(mailbox)));
  }

 private:
  using Mailbox = std::unique_ptr<ActorInterface>;

  template <class T>
  static Awaited<T> awaited_for(const Reply<T>& /*reply*/) {
    return {};
  }

  std::shared_ptr<Published<Mailbox>> mailbox_ = std::make_shared<Published<Mailbox>>();
};

}  // namespace skua::protocol
