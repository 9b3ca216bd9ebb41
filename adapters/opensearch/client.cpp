#include "adapters/opensearch/client.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "core/base/json_writer.hpp"
#include "core/base/sleep.hpp"
#include "core/base/text.hpp"

namespace skua::opensearch {
namespace {

constexpr Micros kFirstBackOff = 100 * kMillisecond;
constexpr int kMostRefusals = 7;
constexpr long kConnectMillis = 10'000;
constexpr size_t kReasonBytes = 600;

size_t append_to_body(char* bytes, size_t /*one*/, size_t count, void* body) {
  static_cast<std::string*>(body)->append(bytes, count);
  return count;
}

/// libcurl calls it at least once a second, also while it connects.
int ask_whether_to_stop(void* should_stop, curl_off_t /*to_get*/, curl_off_t /*got*/, curl_off_t /*to_send*/,
                        curl_off_t /*sent*/) {
  return (*static_cast<const std::function<bool()>*>(should_stop))() ? 1 : 0;
}

std::string_view why_unanswered(CURLcode code) {
  switch (code) {
    case CURLE_PEER_FAILED_VERIFICATION:
      return "its certificate is not trusted, or is for another host; opensearch.ca_file names an authority";
    case CURLE_SSL_CACERT_BADFILE: return "opensearch.ca_file holds no certificate that can be read";
    case CURLE_SSL_CERTPROBLEM: return "opensearch.cert_file or its key cannot be read";
    case CURLE_GOT_NOTHING: return "it hung up, as a server does that expects https";
    case CURLE_ABORTED_BY_CALLBACK: return "the sink was stopped";
    default: return curl_easy_strerror(code);
  }
}

std::string_view text_in(const Json* object, std::string_view name) {
  const Json* member = object != nullptr && object->is_object() ? object->find(name) : nullptr;
  return member != nullptr && member->is_string() ? member->text : "";
}

/// Such a reply has the status 200.
void check_shards(const Json& reply, std::string_view work) {
  if (reply.at("_shards").at("failed").as_integer() > 0)
    throw trouble(fmt::format("a shard failed during {}", work));
}

}  // namespace

Problem trouble(const std::string& message) { return {Fault::Unavailable, "opensearch", message}; }

Error::Error(int http_status, const Json* error) : status(http_status), type(text_in(error, "type")) {
  reason = type.empty() ? fmt::format("status {}", status) : type;
  if (error != nullptr && error->is_string()) reason += fmt::format(": {}", error->text);
  for (; error != nullptr && error->is_object(); error = error->find("caused_by"))
    reason += fmt::format(": {}", text_in(error, "reason"));
  reason = repair_utf8(reason.substr(0, kReasonBytes));
  if (status == 401) reason = "the credentials are missing or wrong (status 401)";
}

Error Answer::error() const { return {status, body.root().find("error")}; }

void check_settings(const config::OpenSearchSettings& settings) {
  const curl::Url url(settings.url);
  if (!url.fault().empty())
    throw invalid("opensearch.url", fmt::format("'opensearch.url' is no URL: {}", url.fault()));
  if (settings.url.find_first_of("?#") != std::string::npos) {
    throw invalid("opensearch.url",
                  "'opensearch.url' has a '?' or '#'; a password with one belongs in 'opensearch.password'");
  }
  if (std::ranges::any_of(settings.api_key, [](unsigned char byte) { return byte <= ' '; }))
    throw invalid("opensearch.api_key", "'opensearch.api_key' has a space or a line break");
}

Client::Client(config::OpenSearchSettings settings, std::function<bool()> should_stop)
    : settings_(std::move(settings)), should_stop_(std::move(should_stop)) {}

Answer Client::send(const char* method, const std::string& path, std::string_view body) {
  const std::string url = settings_.url.substr(0, settings_.url.find_last_not_of('/') + 1) + path;
  std::vector<std::string> lines{
      fmt::format("Content-Type: application/{}", body.ends_with('\n') ? "x-ndjson" : "json"),
      "Accept: application/json", "Expect:"};
  if (!settings_.api_key.empty()) lines.push_back("Authorization: ApiKey " + settings_.api_key);
  const curl::List headers = curl::list_of(lines);
  std::string text;

  curl::Handle handle = pool_.take();
  const auto set = [&](CURLoption option, auto value) { curl_easy_setopt(handle.get(), option, value); };
  const auto set_if_given = [&](CURLoption option, const std::string& value) {
    if (!value.empty()) set(option, value.c_str());
  };
  curl::aim(handle.get(), url);
  set(CURLOPT_CUSTOMREQUEST, method);
  set(CURLOPT_HTTPHEADER, headers.get());
  // A load balancer may refuse a POST that has no Content-Length.
  if (!body.empty() || std::string_view(method) == "POST") {
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body.size()));
    set(CURLOPT_POSTFIELDS, body.empty() ? "" : body.data());
  }
  set_if_given(CURLOPT_USERNAME, settings_.username);
  set_if_given(CURLOPT_PASSWORD, settings_.password);
  set_if_given(CURLOPT_CAINFO, settings_.ca_file);
  set_if_given(CURLOPT_SSLCERT, settings_.cert_file);
  set_if_given(CURLOPT_SSLKEY, settings_.key_file);
  set(CURLOPT_CONNECTTIMEOUT_MS, kConnectMillis);
  set(CURLOPT_TIMEOUT_MS, static_cast<long>(settings_.timeout / kMillisecond));
  set(CURLOPT_WRITEFUNCTION, append_to_body);
  set(CURLOPT_WRITEDATA, &text);
  set(CURLOPT_XFERINFOFUNCTION, ask_whether_to_stop);
  set(CURLOPT_XFERINFODATA, &should_stop_);
  set(CURLOPT_NOPROGRESS, 0L);
  const CURLcode code = curl_easy_perform(handle.get());
  if (code != CURLE_OK) throw trouble(fmt::format("no answer from OpenSearch: {}", why_unanswered(code)));
  long status = 0;
  curl_easy_getinfo(handle.get(), CURLINFO_RESPONSE_CODE, &status);
  pool_.give_back(std::move(handle));

  Answer answer{static_cast<int>(status), {}};
  try {
    // A document's own nesting comes on top of the reply's.
    answer.body.parse(text, kMaxNesting + 16).as_object();
  } catch (const Problem&) {
    if (answer.is_ok()) throw trouble("the answer is no JSON object; does opensearch.url name OpenSearch?");
    answer.body.parse("{}");
  }
  return answer;
}

Answer Client::call(const char* method, const std::string& path, std::string_view body, int allowed) {
  for (int refusals = 1;; ++refusals) {
    Answer answer = send(method, path, body);
    if (answer.is_ok() || answer.status == allowed) return answer;
    const Error error = answer.error();
    if (!error.asks_to_slow_down())
      throw trouble(fmt::format("{} {}: {}", method, path.substr(0, path.find('?')), error.reason));
    back_off(refusals, error);
  }
}

void Client::back_off(int refusals, const Error& error) const {
  if (refusals > kMostRefusals) throw trouble("OpenSearch keeps answering 429: " + error.reason);
  // Sites that were refused together must not all come back together.
  thread_local std::minstd_rand random(std::random_device{}());
  const Micros longest = kFirstBackOff << (refusals - 1);
  if (!sleep_unless(should_stop_, std::uniform_int_distribution(longest / 2, longest)(random)))
    throw trouble("the sink was stopped");
}

Client::Scroll::Scroll(Client& client, const std::string& index, std::string query)
    : client_(&client),
      path_(
          fmt::format("/{}/_search?scroll=5m&size=5000&sort=_doc&allow_partial_search_results=false", index)),
      request_(std::move(query)) {
  client.refresh(index);
}

void Client::refresh(const std::string& index) {
  check_shards(call("POST", fmt::format("/{}/_refresh", index)).body.root(), "a refresh");
}

const Json& Client::Scroll::next() {
  page_ = client_->call("POST", path_, request_);
  const Json& page = page_.body.root();
  check_shards(page, "a search");
  if (page.at("timed_out").as_boolean()) throw trouble("a search timed out");
  const Json& hits = page.at("hits").at("hits");
  path_ = "/_search/scroll";
  JsonWriter out;
  out.begin_object().member("scroll_id", page.string_or("_scroll_id", ""));
  if (!hits.empty()) out.member("scroll", "5m");
  request_ = out.end_object().take();
  // It would expire by itself, so the answer does not matter.
  if (hits.empty()) client_->send("DELETE", path_, request_);
  return hits;
}

}  // namespace skua::opensearch
