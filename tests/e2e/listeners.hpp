#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "e2e/process.hpp"

// Servers on loopback that take what Skua sends.

namespace skua::e2e {

class Peer;

/// Writes a certificate for 127.0.0.1, signed by itself, and then its new key into one file.
void make_certificate(const std::filesystem::path& path);

/// Talks to one connection at a time on a free port, and keeps what the talk records.
class Listener {
 public:
  explicit Listener(std::function<void(Peer&)> talk);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  /// HOST:PORT.
  const std::string& address() const { return address_; }
  void record(std::string entry);
  std::vector<std::string> entries() const;
  /// Waits until there are that many, and gives all. Throws if they do not come.
  std::vector<std::string> await(size_t count) const;

 private:
  int socket_;
  std::string address_;
  mutable std::mutex mutex_;
  std::vector<std::string> entries_;
  std::jthread thread_;
};

/// It must outlive the server that sends to it.
class Webhook {
 public:
  static constexpr const char* kSecretPath = "/services/T0/B0/webhook-secret";

  std::string url() const { return "http://" + bodies.address() + kSecretPath; }

  /// Anything but 200 refuses a post, with the path in the answer. 0 never answers.
  std::atomic<int> status = 200;
  std::atomic<int> requests = 0;
  /// Of the posts that were accepted.
  Listener bodies{[this](Peer& peer) { talk(peer); }};

 private:
  void talk(Peer& peer);
};

/// Each of `headers` ends with CRLF.
std::string http_reply(int status, const std::string& body = {}, const std::string& headers = {});

/// Gives each HTTP request the next of these whole replies, and hangs up. An empty one is never sent.
class ScriptedServer {
 public:
  explicit ScriptedServer(std::vector<std::string> replies) : replies_(std::move(replies)) {}

  std::string url() const { return "http://" + requests.address(); }

 private:
  void talk(Peer& peer);

  std::vector<std::string> replies_;

 public:
  /// Their heads.
  Listener requests{[this](Peer& peer) { talk(peer); }};
};

/// Answers each HTTP request with the whole reply that a function gives, and hangs up.
class Gateway {
 public:
  struct Request {
    std::string method;
    std::string target;
    std::string head;
    std::string body;
  };

  /// With a file from `make_certificate`, it speaks TLS.
  Gateway(std::function<std::string(const Request&)> answer, std::filesystem::path certificate)
      : answer_(std::move(answer)), certificate_(std::move(certificate)) {}

  std::string url() const { return (certificate_.empty() ? "http://" : "https://") + listener_.address(); }

 private:
  void talk(Peer& peer);

  std::function<std::string(const Request&)> answer_;
  std::filesystem::path certificate_;
  Listener listener_{[this](Peer& peer) { talk(peer); }};
};

/// An SMTP server that takes any login but a wrong one, and any recipient but gone@. It must outlive the
/// server that sends to it.
class MailServer {
 public:
  static constexpr const char* kPassword = "mail-secret";
  /// A message with this word is refused.
  static constexpr const char* kSpam = "jackpot";

  MailServer();

  std::string url(const std::string& login = {}) const { return "smtp://" + login + mails.address(); }
  /// Self-signed, for 127.0.0.1.
  std::filesystem::path certificate() const { return folder_.path() / "mail.pem"; }

 private:
  void talk(Peer& peer);

  TempDir folder_;

 public:
  std::atomic<bool> offers_tls = false;
  /// It takes a whole mail, and then never answers.
  std::atomic<bool> hangs = false;
  /// In one transaction.
  std::atomic<int> most_recipients = 100;
  std::atomic<int> logins_in_clear = 0;
  std::atomic<int> logins_under_tls = 0;
  /// Each is the envelope's commands and then the message.
  Listener mails{[this](Peer& peer) { talk(peer); }};
};

}  // namespace skua::e2e
