#include "agent/outputs/pusher.h"

#include <curl/curl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "profile/markers.h"

namespace clrprobe {
namespace {

constexpr long connect_seconds = 10;
constexpr long request_seconds = 30;
constexpr size_t max_reply_bytes = 200;

size_t keep_start_of_reply(char* data, size_t /*one*/, size_t size, void* reply) {
  auto& text = *static_cast<std::string*>(reply);
  text.append(data, std::min(size, max_reply_bytes - text.size()));
  return size;
}

int ask_whether_to_stop(void* is_out_of_time, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
  return (*static_cast<const std::function<bool()>*>(is_out_of_time))() ? 1 : 0;
}

std::string url_part(CURLU* url, CURLUPart which) {
  char* text = nullptr;
  std::string part = curl_url_get(url, which, &text, 0) == CURLUE_OK ? text : "";
  curl_free(text);
  return part;
}

[[noreturn]] void refuse_push(const std::string& fault, const std::string& next_step) {
  throw Error(fault, next_step, ExitStatus::Usage);
}

}  // namespace

std::string series_name_of(const Labels& labels) {
  std::vector<std::string> pairs;
  for (const auto& [name, value] : labels) {
    if (name != service_label) pairs.push_back(name + "=" + with_only(value, "_.-:/+", '_'));
  }
  const auto service = labels.find(service_label);
  return fmt::format("{}{{{}}}", service == labels.end() ? "unknown" : with_only(service->second, "_.-", '_'),
                     fmt::join(pairs, ","));
}

Pusher::Pusher(PushOptions options)
    : options_(std::move(options)), curl_(curl_easy_init(), curl_easy_cleanup) {
  if (!curl_) throw Error("cannot start libcurl");
  if (!options_.token_file.empty() && !options_.basic_file.empty())
    refuse_push("both --push-token-file and --push-basic-file were given", "give one");
  if (!options_.token_file.empty()) secret_.emplace("--push-token-file", options_.token_file);
  if (!options_.basic_file.empty() &&
      secret_.emplace("--push-basic-file", options_.basic_file).value().find(':') == std::string::npos)
    refuse_push(fmt::format("--push-basic-file: {} has no ':'", options_.basic_file),
                "it must hold USER:PASSWORD");
  if (with_only(options_.tenant, "!-_.*'()", ' ') != options_.tenant ||
      options_.tenant.find(' ') != std::string::npos)
    refuse_push(fmt::format("--push-tenant: '{}' is not a tenant's id", options_.tenant),
                "use letters, digits and !-_.*'()");
  if (!options_.ca_file.empty() && access(options_.ca_file.c_str(), R_OK) != 0)
    throw system_error("--push-ca: cannot read " + options_.ca_file, errno);
  check_url();
  set_lasting_options();
}

// Its messages do not quote a URL that may hold a password.
void Pusher::check_url() {
  const std::unique_ptr<CURLU, void (*)(CURLU*)> url(curl_url(), curl_url_cleanup);
  const auto part = [&](CURLUPart which) { return url_part(url.get(), which); };
  curl_url_set(url.get(), CURLUPART_URL, std::string(trim(options_.url)).c_str(), 0);
  if ((part(CURLUPART_SCHEME) != "http" && part(CURLUPART_SCHEME) != "https") ||
      !part(CURLUPART_QUERY).empty() || !part(CURLUPART_FRAGMENT).empty())
    refuse_push("--push: this is not a server's address",
                "give one such as http://pyroscope:4040 or https://profiles.example.com");
  if (!part(CURLUPART_USER).empty() || !part(CURLUPART_PASSWORD).empty())
    refuse_push("--push: the address holds a user's name or password, which `ps` shows to anyone",
                "put them in a file, and give --push-basic-file");

  const std::string host = part(CURLUPART_HOST);
  is_local_ = host == "localhost" || host == "[::1]" ||
              (host.starts_with("127.") && host.find_first_not_of("0123456789.") == std::string::npos);
  if (secret_ && !is_local_ && part(CURLUPART_SCHEME) == "http")
    notify("--push: over http, the secret is sent in the clear");
  options_.url = part(CURLUPART_URL);
  while (options_.url.ends_with('/')) options_.url.pop_back();
  if (!part(CURLUPART_PATH).ends_with("/ingest")) options_.url += "/ingest";
}

void Pusher::set_lasting_options() {
  CURL* curl = curl_.get();
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, connect_seconds);
  curl_easy_setopt(curl, CURLOPT_TIMEOUT, request_seconds);
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "clrprobe");
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, keep_start_of_reply);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, ask_whether_to_stop);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
  if (is_local_) curl_easy_setopt(curl, CURLOPT_NOPROXY, "*");
  if (options_.ca_file.empty()) return;
  curl_easy_setopt(curl, CURLOPT_CAINFO, options_.ca_file.c_str());
  curl_easy_setopt(curl, CURLOPT_CAPATH, nullptr);
}

std::string Pusher::url_for(const Export& profile) const {
  const std::unique_ptr<char, void (*)(void*)> name(
      curl_easy_escape(curl_.get(), series_name_of(profile.labels).c_str(), 0), curl_free);
  const auto seconds = [](uint64_t unix_ns) { return (unix_ns + ns_per_second / 2) / ns_per_second; };
  const uint64_t from = seconds(profile.start_unix_ns);
  return fmt::format("{}?name={}&from={}&until={}&format=pprof&spyName=clrprobe", options_.url, name.get(),
                     from, std::max(from + 1, seconds(profile.start_unix_ns + profile.duration_ns)));
}

Delivery Pusher::push(const Export& profile, const std::function<bool()>& is_out_of_time) {
  CURL* curl = curl_.get();
  std::vector<std::string> lines = {"Content-Type: application/octet-stream", "Expect:"};
  if (!options_.tenant.empty()) lines.push_back("X-Scope-OrgID: " + options_.tenant);
  if (secret_ && options_.basic_file.empty()) lines.push_back("Authorization: Bearer " + secret_->value());
  if (secret_ && !options_.basic_file.empty()) {
    // Given as one, libcurl would undo percent signs in them.
    const std::string& both = secret_->value();
    const size_t colon = both.find(':');
    curl_easy_setopt(curl, CURLOPT_USERNAME, both.substr(0, colon).c_str());
    curl_easy_setopt(curl, CURLOPT_PASSWORD, both.substr(colon + 1).c_str());
  }
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(nullptr, curl_slist_free_all);
  for (const std::string& line : lines) headers.reset(curl_slist_append(headers.release(), line.c_str()));

  std::string reply;
  curl_easy_setopt(curl, CURLOPT_URL, url_for(profile).c_str());
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(curl, CURLOPT_POSTFIELDS, profile.pprof.data());
  curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(profile.pprof.size()));
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &reply);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &is_out_of_time);
  const CURLcode result = curl_easy_perform(curl);
  if (result == CURLE_OK) return judge_reply(reply);
  const bool lacks_trust = result == CURLE_PEER_FAILED_VERIFICATION || result == CURLE_SSL_CACERT_BADFILE;
  return {Delivery::Outcome::Later,
          fmt::format("cannot push to {}: {}{}", options_.url, curl_easy_strerror(result),
                      lacks_trust ? " (--push-ca names the certificates to trust)" : "")};
}

Delivery Pusher::judge_reply(const std::string& body) const {
  long status = 0;
  curl_off_t wait_seconds = 0;
  curl_easy_getinfo(curl_.get(), CURLINFO_RESPONSE_CODE, &status);
  curl_easy_getinfo(curl_.get(), CURLINFO_RETRY_AFTER, &wait_seconds);
  if (status / 100 == 2) return {};
  // A secret may be in the middle of being replaced, and such a reply may quote it.
  const bool is_about_secret = status == 401 || status == 403;
  const bool may_pass = is_about_secret || status == 408 || status == 429 || status >= 500;
  return {may_pass ? Delivery::Outcome::Later : Delivery::Outcome::Never,
          fmt::format("{} answered {}: {}", options_.url, status,
                      is_about_secret ? "check the secret and the tenant" : trim(body)),
          static_cast<uint64_t>(std::clamp<curl_off_t>(wait_seconds, 0, 86400)) * ns_per_second};
}

}  // namespace clrprobe
