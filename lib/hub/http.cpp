#include "hub/http.hpp"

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
    if (answer.status == 408 || answer.status == 429 || answer.status >= 500) {
      throw NetworkError(fmt::format("HTTP {}", answer.status), asked_wait(answer));
    }
    return answer;
  }

 private:
  std::optional<std::chrono::seconds> asked_wait(const HttpResponse& answer) const {
    // As in `"api";r=0;t=55`. Every answer of the hub has it, and its seconds are rounded down.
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

std::string url_escape(const std::string& segment) {
  const std::unique_ptr<char, void (*)(void*)> escaped(curl_easy_escape(nullptr, segment.c_str(), 0), curl_free);
  return escaped.get();
}

}  // namespace mechgraph
