#pragma once

#include <functional>
#include <map>
#include <stdexcept>
#include <string>

#include "base/types.hpp"

namespace mechgraph {

/// A failure that may pass, such as a lost connection or a busy server.
class NetworkError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct HttpResponse {
  long status = 0;
  std::map<std::string, std::string> headers;  ///< names in lower case
  std::string redirect;                        ///< an absolute URL, or empty

  std::string header(const std::string& name) const;
};

/// Follows no redirect. `token` may be empty.
HttpResponse http_head(const std::string& url, const std::string& token);

/// Completes `file` from where it ends, and returns the status. Follows redirects; the token does not follow them to
/// another host. What arrived before a NetworkError stays in the file. `on_progress` gets the file's size.
long http_download(const std::string& url, const std::string& token, const Path& file,
                   const std::function<void(Index)>& on_progress);

/// Percent-encodes one segment of a URL's path.
std::string url_escape(const std::string& segment);

}  // namespace mechgraph
