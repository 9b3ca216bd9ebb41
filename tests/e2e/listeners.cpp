#include "e2e/listeners.hpp"

#include <absl/strings/escaping.h>
#include <arpa/inet.h>
#include <fmt/format.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <unistd.h>

#include <csignal>
#include <memory>

namespace skua::e2e {
namespace {

constexpr std::string_view kLength = "Content-Length: ";

struct HungUp {};

template <auto kFree>
struct Free {
  void operator()(auto* pointer) const { kFree(pointer); }
};

}  // namespace

void make_certificate(const std::filesystem::path& path) {
  const std::unique_ptr<EVP_PKEY, Free<EVP_PKEY_free>> key(EVP_EC_gen("P-256"));
  const std::unique_ptr<X509, Free<X509_free>> certificate(X509_new());
  X509* x = certificate.get();
  X509_set_version(x, X509_VERSION_3);
  X509_gmtime_adj(X509_getm_notBefore(x), -3600);
  X509_gmtime_adj(X509_getm_notAfter(x), 3600);
  X509_set_pubkey(x, key.get());
  X509_NAME_add_entry_by_txt(X509_get_subject_name(x), "CN", MBSTRING_ASC,
                             reinterpret_cast<const unsigned char*>("127.0.0.1"), -1, -1, 0);
  X509_set_issuer_name(x, X509_get_subject_name(x));
  const std::unique_ptr<X509_EXTENSION, Free<X509_EXTENSION_free>> address(
      X509V3_EXT_conf_nid(nullptr, nullptr, NID_subject_alt_name, "IP:127.0.0.1"));
  X509_add_ext(x, address.get(), -1);
  X509_sign(x, key.get(), EVP_sha256());
  const std::unique_ptr<BIO, Free<BIO_free>> file(BIO_new_file(path.c_str(), "w"));
  PEM_write_bio_X509(file.get(), x);
  PEM_write_bio_PrivateKey(file.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr);
}

/// One connection. Reading throws HungUp at its end.
class Peer {
 public:
  explicit Peer(int socket) : socket_(socket) {}

  char byte() {
    char c = 0;
    if ((tls_ ? SSL_read(tls_.get(), &c, 1) : read(socket_, &c, 1)) != 1) throw HungUp();
    return c;
  }

  std::string until(std::string_view end) {
    std::string text;
    while (!text.ends_with(end)) text += byte();
    return text;
  }

  void say(const std::string& text) {
    std::ignore = tls_ ? SSL_write(tls_.get(), text.data(), static_cast<int>(text.size()))
                       : write(socket_, text.data(), text.size());
  }

  [[noreturn]] void stay_silent() {
    for (;;) byte();
  }

  void start_tls(const std::filesystem::path& pem) {
    const std::unique_ptr<SSL_CTX, Free<SSL_CTX_free>> context(SSL_CTX_new(TLS_server_method()));
    SSL_CTX_use_certificate_file(context.get(), pem.c_str(), SSL_FILETYPE_PEM);
    SSL_CTX_use_PrivateKey_file(context.get(), pem.c_str(), SSL_FILETYPE_PEM);
    tls_.reset(SSL_new(context.get()));
    SSL_set_fd(tls_.get(), socket_);
    if (SSL_accept(tls_.get()) != 1) throw HungUp();
  }

  bool is_under_tls() const { return tls_ != nullptr; }

 private:
  int socket_;
  std::unique_ptr<SSL, Free<SSL_free>> tls_;
};

Listener::Listener(std::function<void(Peer&)> talk)
    : socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in local{};
  local.sin_family = AF_INET;
  local.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  auto* generic = reinterpret_cast<sockaddr*>(&local);
  socklen_t size = sizeof local;
  if (bind(socket_, generic, size) != 0 || listen(socket_, 16) != 0 ||
      getsockname(socket_, generic, &size) != 0)
    throw std::runtime_error("cannot listen on loopback");
  address_ = fmt::format("127.0.0.1:{}", ntohs(local.sin_port));
  thread_ = std::jthread([this, talk = std::move(talk)] {
    sigset_t broken_pipe;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, nullptr);
    for (int connection = 0; (connection = accept4(socket_, nullptr, nullptr, SOCK_CLOEXEC)) >= 0;
         close(connection)) {
      try {
        Peer peer(connection);
        talk(peer);
      } catch (const HungUp&) {
        continue;
      }
    }
  });
}

Listener::~Listener() {
  shutdown(socket_, SHUT_RDWR);
  thread_.join();
  close(socket_);
}

void Listener::record(std::string entry) {
  const std::lock_guard lock(mutex_);
  entries_.push_back(std::move(entry));
}

std::vector<std::string> Listener::entries() const {
  const std::lock_guard lock(mutex_);
  return entries_;
}

std::vector<std::string> Listener::await(size_t count) const {
  if (eventually([&] { return entries().size() >= count; })) return entries();
  throw std::runtime_error(fmt::format("{} messages did not come: {}", count, fmt::join(entries(), "\n")));
}

void Webhook::talk(Peer& peer) {
  const std::string head = peer.until("\r\n\r\n");
  std::string body(std::stoul(head.substr(head.find(kLength) + kLength.size())), ' ');
  for (char& c : body) c = peer.byte();
  const bool is_right = head.starts_with(fmt::format("POST {} ", kSecretPath)) &&
                        head.find("Content-Type: application/json") != std::string::npos;
  const int answer = is_right ? status.load() : 400;
  ++requests;
  if (answer == 0) peer.stay_silent();
  if (answer == 200) bodies.record(body);
  peer.say(fmt::format("HTTP/1.1 {} X\r\nConnection: close\r\n\r\n{}", answer,
                       answer == 200 ? "ok" : kSecretPath));
}

std::string http_reply(int status, const std::string& body, const std::string& headers) {
  return fmt::format("HTTP/1.1 {} X\r\nConnection: close\r\n{}Content-Length: {}\r\n\r\n{}", status, headers,
                     body.size(), body);
}

void ScriptedServer::talk(Peer& peer) {
  const std::string head = peer.until("\r\n\r\n");
  if (head.find("Expect: 100-continue") != std::string::npos) peer.say("HTTP/1.1 100 Continue\r\n\r\n");
  if (const size_t at = head.find(kLength); at != std::string::npos) {
    for (size_t left = std::stoul(head.substr(at + kLength.size())); left > 0; --left) peer.byte();
  }
  const size_t turn = requests.entries().size();
  requests.record(head);
  if (turn >= replies_.size()) return;
  if (replies_[turn].empty()) peer.stay_silent();
  peer.say(replies_[turn]);
}

void Gateway::talk(Peer& peer) {
  if (!certificate_.empty()) peer.start_tls(certificate_);
  Request request{peer.until(" "), peer.until(" "), peer.until("\r\n\r\n"), {}};
  request.method.pop_back();
  request.target.pop_back();
  if (const size_t at = request.head.find(kLength); at != std::string::npos)
    request.body.resize(std::stoul(request.head.substr(at + kLength.size())));
  for (char& c : request.body) c = peer.byte();
  peer.say(answer_(request));
}

MailServer::MailServer() { make_certificate(certificate()); }

void MailServer::talk(Peer& peer) {
  std::string mail;
  int recipients = 0;
  for (peer.say("220 mail.example\r\n");;) {
    const std::string line = peer.until("\r\n");
    if (line.starts_with("EHLO")) {
      const bool may_start = offers_tls && !peer.is_under_tls();
      peer.say(fmt::format("250-mail.example\r\n{}250 AUTH PLAIN\r\n", may_start ? "250-STARTTLS\r\n" : ""));
    } else if (line.starts_with("STARTTLS")) {
      peer.say("220 go on\r\n");
      peer.start_tls(certificate());
    } else if (line.starts_with("AUTH PLAIN")) {
      ++(peer.is_under_tls() ? logins_under_tls : logins_in_clear);
      peer.say("334 \r\n");
      std::string login;
      absl::Base64Unescape(peer.until("\r\n"), &login);
      const std::string password = login.substr(login.rfind('\0') + 1);
      peer.say(password == kPassword ? "235 welcome\r\n" : "535 not " + password + "\r\n");
    } else if (line.starts_with("RCPT TO:<gone@")) {
      peer.say("550 no such user\r\n");
    } else if (line.starts_with("RCPT") && ++recipients > most_recipients) {
      peer.say("452 too many recipients\r\n");
    } else if (line.starts_with("DATA")) {
      peer.say("354 go on\r\n");
      const std::string message = peer.until("\r\n.\r\n");
      if (message.find(kSpam) != std::string::npos) {
        peer.say("554-this looks\r\n554 like spam\r\n");
        continue;
      }
      mails.record(mail + message);
      if (hangs) peer.stay_silent();
      peer.say("250 queued\r\n");
    } else if (line.starts_with("QUIT")) {
      return peer.say("221 bye\r\n");
    } else {
      mail += line;
      peer.say("250 ok\r\n");
    }
  }
}

}  // namespace skua::e2e
