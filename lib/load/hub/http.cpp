#include "load/hub/http.hpp"

#include <curl/curl.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <memory>

#include <algorithm>
#include "base/error.hpp"
#include "base/strings.hpp"
#include "base/writing.hpp"

namespace mechgraph {
namespace {

class Request {
 public:
  Request(const std::string& url, const std::string& token) {
    set(CURLOPT_URL, url.c_str());
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_USERAGENT, "mechgraph");
    set(CURLOPT_ERRORBUFFER, error_.data());
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_CONNECTTIMEOUT, 20L);
    // A transfer that stalls for this long is given up, and then resumed.
    set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    set(CURLOPT_LOW_SPEED_TIME, static_cast<long>(stall_seconds()));
    // The curl command reads these variables; the library does not.
    for (const char* variable : {"SSL_CERT_FILE", "CURL_CA_BUNDLE"}) {
      if (const auto bundle = environment(variable)) set(CURLOPT_CAINFO, bundle->c_str());
    }
    if (!token.empty()) {
      set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
      set(CURLOPT_XOAUTH2_BEARER, token.c_str());
    }
  }

  CURL* handle() const { return handle_.get(); }

  template <typename Value>
  void set(CURLoption option, Value value) {
    curl_easy_setopt(handle(), option, value);
  }

  /// Throws for what is worth another try.
  HttpResponse response(CURLcode result) const {
    HttpResponse answer = any_response(result);
    if (answer.is_busy()) throw NetworkError(fmt::format("HTTP {}", answer.status), answer.asked_wait);
    return answer;
  }

  /// The response, whatever its status. Throws only if there is no response.
  HttpResponse any_response(CURLcode result) const {
    if (result != CURLE_OK && result != CURLE_HTTP_RETURNED_ERROR) {
      throw NetworkError(error_.front() == '\0' ? curl_easy_strerror(result) : error_.data());
    }
    HttpResponse answer;
    curl_easy_getinfo(handle(), CURLINFO_RESPONSE_CODE, &answer.status);
    for (curl_header* header = curl_easy_nextheader(handle(), CURLH_HEADER, -1, nullptr); header != nullptr;
         header = curl_easy_nextheader(handle(), CURLH_HEADER, -1, header)) {
      answer.headers[lower_case(header->name)] = header->value;
    }
    const char* redirect = nullptr;
    curl_easy_getinfo(handle(), CURLINFO_REDIRECT_URL, &redirect);
    if (redirect != nullptr) answer.redirect = redirect;
    answer.asked_wait = asked_wait(answer);
    return answer;
  }

 private:
  std::optional<std::chrono::seconds> asked_wait(const HttpResponse& answer) const {
    // RateLimit looks like `"api";r=0;t=55`. Every answer of the hub has it, and its seconds are rounded down.
    const std::string limit = answer.status == 429 ? answer.header("ratelimit") : "";
    for (const std::string_view part : split(limit, ';')) {
      const std::optional<Index> seconds =
          trim(part).starts_with("t=") ? parse_integer(trim(part).substr(2)) : std::nullopt;
      if (seconds) return std::chrono::seconds(std::clamp<Index>(*seconds, 0, 1 << 30) + 1);
    }
    curl_off_t seconds = 0;
    curl_easy_getinfo(handle(), CURLINFO_RETRY_AFTER, &seconds);
    return seconds > 0 ? std::optional(std::chrono::seconds(seconds)) : std::nullopt;
  }

  static Index stall_seconds() {
    return std::max<Index>(parse_integer(environment("HF_HUB_DOWNLOAD_TIMEOUT").value_or("")).value_or(0), 60);
  }

  std::unique_ptr<CURL, void (*)(CURL*)> handle_{curl_easy_init(), curl_easy_cleanup};
  std::array<char, CURL_ERROR_SIZE> error_{};
};

struct Sink {
  std::ofstream stream;
  Index size;
  const std::function<void(Index)>* on_progress;

  static std::size_t append(const char* data, std::size_t /*one*/, std::size_t count, void* self) {
    auto& sink = *static_cast<Sink*>(self);
    if (!sink.stream.write(data, static_cast<std::streamsize>(count))) return CURL_WRITEFUNC_ERROR;
    sink.size += static_cast<Index>(count);
    (*sink.on_progress)(sink.size);
    return count;
  }
};

struct BoundedBody {
  std::string text;
  std::size_t most = 0;

  static std::size_t append(const char* data, std::size_t /*one*/, std::size_t count, void* self) {
    auto& body = *static_cast<BoundedBody*>(self);
    body.text.append(data, std::min(count, body.most - body.text.size()));
    return body.text.size() < body.most ? count : CURL_WRITEFUNC_ERROR;
  }
};

}  // namespace

std::string HttpResponse::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? std::string() : found->second;
}

HttpResponse http_head(const std::string& url, const std::string& token) {
  Request request(url, token);
  request.set(CURLOPT_NOBODY, 1L);
  return request.response(curl_easy_perform(request.handle()));
}

HttpResponse http_get(const std::string& url, const std::string& token) {
  std::string body;
  Request request(url, token);
  request.set(CURLOPT_MAXFILESIZE_LARGE, curl_off_t{1} << 28);
  request.set(
      CURLOPT_WRITEFUNCTION, +[](const char* data, std::size_t /*one*/, std::size_t count, void* text) {
        static_cast<std::string*>(text)->append(data, count);
        return count;
      });
  request.set(CURLOPT_WRITEDATA, &body);
  HttpResponse response = request.response(curl_easy_perform(request.handle()));
  response.body = std::move(body);
  return response;
}

HttpResponse http_download(const std::string& url, const std::string& token, const Path& file,
                           const std::function<void(Index)>& on_progress) {
  const Index present = std::filesystem::exists(file) ? static_cast<Index>(std::filesystem::file_size(file)) : 0;
  Sink sink{std::ofstream(file, std::ios::binary | std::ios::app), present, &on_progress};
  Request request(url, token);
  request.set(CURLOPT_FOLLOWLOCATION, 1L);
  request.set(CURLOPT_FAILONERROR, 1L);
  request.set(CURLOPT_RESUME_FROM_LARGE, static_cast<curl_off_t>(present));
  request.set(CURLOPT_WRITEFUNCTION, &Sink::append);
  request.set(CURLOPT_WRITEDATA, &sink);
  const CURLcode result = curl_easy_perform(request.handle());
  sink.stream.close();
  if (!sink.stream) cannot_write(file, errno);
  // A server that serves no ranges must be read from the start.
  if (result == CURLE_RANGE_ERROR) std::filesystem::remove(file);
  return request.response(result);
}

HttpResponse http_post(const std::string& url, const std::string& token, std::string_view json,
                       const PostLimits& limits) {
  // Without this header a long body waits for "100 Continue", which not all servers send.
  const std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(
      curl_slist_append(curl_slist_append(nullptr, "Content-Type: application/json"), "Expect:"), curl_slist_free_all);
  BoundedBody body{.most = limits.answer_bytes};
  Request request(url, token);
  if (Url::parse(url).value_or(Url()).is_loopback) request.set(CURLOPT_PROXY, "");
  request.set(CURLOPT_HTTPHEADER, headers.get());
  request.set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(json.size()));
  request.set(CURLOPT_POSTFIELDS, json.data());  // NOLINT(bugprone-suspicious-stringview-data-usage): it has the size
  // The server is silent while it works.
  request.set(CURLOPT_LOW_SPEED_TIME, 0L);
  request.set(CURLOPT_TIMEOUT, static_cast<long>(limits.time.count()));
  request.set(CURLOPT_WRITEFUNCTION, &BoundedBody::append);
  request.set(CURLOPT_WRITEDATA, &body);
  request.set(CURLOPT_NOPROGRESS, 0L);
  request.set(
      CURLOPT_XFERINFOFUNCTION, +[](void* own, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
        return static_cast<const PostLimits*>(own)->gives_up() ? 1 : 0;
      });
  request.set(CURLOPT_XFERINFODATA, &limits);
  const CURLcode result = curl_easy_perform(request.handle());
  HttpResponse response = request.any_response(body.text.size() == body.most ? CURLE_OK : result);
  response.body = std::move(body.text);
  return response;
}

std::optional<Url> Url::parse(const std::string& text) {
  const std::unique_ptr<CURLU, void (*)(CURLU*)> parsed(curl_url(), curl_url_cleanup);
  if (curl_url_set(parsed.get(), CURLUPART_URL, text.c_str(), 0) != CURLUE_OK) return std::nullopt;
  const auto part = [&](CURLUPart which, const char* before = "") {
    char* found = nullptr;
    curl_url_get(parsed.get(), which, &found, 0);
    const std::unique_ptr<char, void (*)(void*)> owned(found, curl_free);
    return found == nullptr ? "" : before + std::string(found);
  };
  const std::string scheme = part(CURLUPART_SCHEME);
  const std::string host = lower_case(part(CURLUPART_HOST));
  if (scheme != "http" && scheme != "https") return std::nullopt;
  const bool is_numeric = host.find_first_not_of("0123456789.") == std::string::npos;
  return Url{scheme + "://" + host + part(CURLUPART_PORT, ":"), part(CURLUPART_PATH), part(CURLUPART_QUERY, "?"),
             !(part(CURLUPART_USER) + part(CURLUPART_PASSWORD)).empty(),
             host == "localhost" || host == "[::1]" || (is_numeric && host.starts_with("127."))};
}

std::string url_escape(const std::string& segment) {
  const std::unique_ptr<char, void (*)(void*)> escaped(curl_easy_escape(nullptr, segment.c_str(), 0), curl_free);
  return escaped.get();
}

}  // namespace mechgraph
