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

  std::string header(const std::string& name) const;
};

/// Follows no redirect. `token` may be empty.
HttpResponse http_head(const std::string& url, const std::string& token);

/// The same for a small answer, with its body.
HttpResponse http_get(const std::string& url, const std::string& token);

/// Completes `file` from where it ends. Follows redirects; the token does not follow them to
/// another host. What arrived before a NetworkError stays in the file. `on_progress` gets the file's size.
HttpResponse http_download(const std::string& url, const std::string& token, const Path& file,
                           const std::function<void(Index)>& on_progress);

/// Percent-encodes one segment of a URL's path.
std::string url_escape(const std::string& segment);

}  // namespace mechgraph
