#pragma once

#include <functional>
#include <map>
#include <stdexcept>
#include <string>

#include <chrono>
#include <optional>
#include "base/types.hpp"

namespace mechgraph {

/// A failure that may pass, such as a lost connection or a busy server.
class NetworkError : public std::runtime_error {
 public:
  explicit NetworkError(const std::string& cause, std::optional<std::chrono::seconds> asked = {})
      : std::runtime_error(cause), asked_wait(asked) {}

  /// What the server said in Retry-After or RateLimit.
  std::optional<std::chrono::seconds> asked_wait;
};

struct HttpResponse {
  long status = 0;
  std::map<std::string, std::string> headers;  ///< names in lower case
  std::string redirect;                        ///< an absolute URL, or empty
  std::string body;
  /// As in NetworkError.
  std::optional<std::chrono::seconds> asked_wait;

  std::string header(const std::string& name) const;
  /// Whether the status says that another try may succeed.
  bool is_busy() const { return status == 408 || status == 429 || status >= 500; }
};

/// Follows no redirect. `token` may be empty.
HttpResponse http_head(const std::string& url, const std::string& token);

/// As `http_head`, but also gets the body, which should be small.
HttpResponse http_get(const std::string& url, const std::string& token);

/// Completes `file` from where it ends. Follows redirects; the token does not follow them to
/// another host. What arrived before a NetworkError stays in the file. `on_progress` gets the file's size.
HttpResponse http_download(const std::string& url, const std::string& token, const Path& file,
                           const std::function<void(Index)>& on_progress);

struct PostLimits {
  std::chrono::seconds time{};
  /// A longer answer is cut to this size.
  std::size_t answer_bytes = 0;
  /// Asked about once a second. If it says yes, the request ends in a NetworkError.
  std::function<bool()> gives_up;
};

/// Sends JSON. Follows no redirect, and takes no proxy to this machine. A busy server's answer is returned too, since
/// its body may say that waiting is in vain.
HttpResponse http_post(const std::string& url, const std::string& token, std::string_view json,
                       const PostLimits& limits);

/// The parts of an http or https address.
struct Url {
  /// Such as https://example.org:8000, and the rest. The query is empty, or starts with its question mark.
  std::string origin, path, query;
  bool has_credentials = false;
  bool is_loopback = false;

  static std::optional<Url> parse(const std::string& text);
};

/// Percent-encodes one segment of a URL's path.
std::string url_escape(const std::string& segment);

}  // namespace mechgraph
