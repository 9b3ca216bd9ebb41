#pragma once

#include <caf/allowed_unsafe_message_type.hpp>
#include <caf/replies_to.hpp>
#include <caf/typed_actor.hpp>
#include <chrono>

#include "protocol/messages.hpp"

// The interfaces of messages.hpp as CAF sees them. Only the actors' runtime includes this.

namespace skua::protocol {

/// Carries a message through a CAF mailbox. It never leaves the process, so it needs no serializer.
template <class Message>
struct Letter {
  Message message;
  std::chrono::steady_clock::time_point sent = {};
};

/// The CAF handle of an actor with the Interface of these messages.
template <class... Messages>
using TypedActor = caf::typed_actor<caf::reacts_to<Letter<Resume>>, caf::reacts_to<Letter<Messages>>...>;

}  // namespace skua::protocol

template <class Message>
struct caf::allowed_unsafe_message_type<skua::protocol::Letter<Message>> : std::true_type {};
