#pragma once

#include <functional>
#include <future>
#include <memory>
#include <utility>
#include <variant>

#include "core/base/problem.hpp"

namespace skua {

/// The answer to a request that has nothing to return.
struct Done {};

template <class T>
class Result {
 public:
  Result(T value) : content_(std::move(value)) {}
  Result(Problem problem) : content_(std::move(problem)) {}

  /// nullptr if the request succeeded.
  const Problem* problem() const { return std::get_if<Problem>(&content_); }

  /// Throws the problem, if there is one.
  T take() {
    if (problem() != nullptr) throw Problem(*problem());
    return std::move(std::get<T>(content_));
  }

 private:
  std::variant<T, Problem> content_;
};

/// Whether the request's holder went away before it answered, so that it may or may not have been done.
inline bool was_dropped(const Problem& problem) { return problem.code() == "restarting"; }

/// The way back to whoever sent a request. Copies share one answer, and only the first counts. If the last
/// copy goes unanswered, as when its actor crashes, it answers Unavailable: nobody waits for ever.
template <class T>
class Reply {
 public:
  /// One that nobody waits for.
  Reply() = default;
  /// `deliver` runs on the thread that answers, and must not throw.
  explicit Reply(std::function<void(Result<T>)> deliver)
      : state_(std::make_shared<State>(std::move(deliver))) {}

  void operator()(Result<T> result) const {
    if (state_) state_->answer(std::move(result));
  }

  /// Answers with what `work` returns, or with the Problem that it throws.
  void with(auto&& work) const {
    try {
      (*this)(work());
    } catch (const Problem& problem) {
      (*this)(problem);
    }
  }

 private:
  struct State {
    explicit State(std::function<void(Result<T>)> function) : deliver(std::move(function)) {}
    State(const State&) = delete;
    State& operator=(const State&) = delete;
    ~State() {
      if (deliver) deliver(Problem(Fault::Unavailable, "restarting", "an actor is restarting; try again"));
    }
    void answer(Result<T> result) {
      if (deliver) std::exchange(deliver, nullptr)(std::move(result));
    }

    std::function<void(Result<T>)> deliver;
  };

  std::shared_ptr<State> state_;
};

/// Lets a thread that is not an actor wait for an answer.
template <class T>
class Awaited {
 public:
  /// Call once.
  Reply<T> reply() {
    auto promise = std::make_shared<std::promise<Result<T>>>();
    future_ = promise->get_future();
    return Reply<T>([promise](Result<T> result) { promise->set_value(std::move(result)); });
  }

  /// Blocks until the answer is there. Throws it if it is a Problem.
  T get() { return future_.get().take(); }

 private:
  std::future<Result<T>> future_;
};

}  // namespace skua
