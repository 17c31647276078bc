#include "live/server/report_server.hpp"

#include <httplib.h>

#include <condition_variable>
#include <deque>
#include <future>
#include <random>

#include "base/files.hpp"
#include "base/stop.hpp"
#include "base/strings.hpp"
#include "io/hash.hpp"
#include "report/site/report.hpp"

namespace mechgraph {
namespace {

namespace fs = std::filesystem;

constexpr const char* loopback = "127.0.0.1";
constexpr std::size_t most_request_bytes = std::size_t{1} << 20;
/// A client that sends nothing for this long is dropped. Until then it holds one of the threads.
constexpr std::chrono::seconds patience{5};
constexpr std::size_t least_threads = 8;
constexpr std::size_t most_threads = 256;

std::string random_token() {
  std::random_device source;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", source(), source(), source(), source());
}

/// On any port, since ssh may forward from another. Any other name may be a foreign site's, rebound to this machine.
bool is_own_host(std::string_view host) {
  const std::size_t colon = host.find(':');
  const std::string_view name = host.substr(0, colon);
  return (name == loopback || name == "localhost") &&
         (colon == std::string_view::npos || parse_integer(host.substr(colon + 1)));
}

/// The type of a file that a report can have, by its path within the report. Null for any other path.
const char* type_of_report_file(const Path& file) {
  static const std::map<std::pair<std::string, std::string>, const char*> types{
      {{"assets", ".js"}, "text/javascript; charset=utf-8"},
      {{"assets", ".css"}, "text/css; charset=utf-8"},
      {{"data", ".js"}, "text/javascript; charset=utf-8"},
      {{"figures", ".svg"}, "image/svg+xml"}};
  if (file == "index.html") return "text/html; charset=utf-8";
  const auto found = types.find({file.parent_path(), file.extension()});
  return found == types.end() || file.native().find('\0') != std::string::npos ? nullptr : found->second;
}

/// The deepest folder that holds all the reports.
Path common_folder(const std::vector<ServedReport>& reports) {
  Path common = reports.front().folder;
  for (const ServedReport& report : reports) {
    while (*report.folder.lexically_relative(common).begin() == "..") common = common.parent_path();
  }
  return common;
}

void refuse(httplib::Response& response, int status, const std::string& why) {
  response.status = status;
  response.set_content(why + "\n", "text/plain");
}

}  // namespace

class ReportServer::Listener {
 public:
  Listener(std::vector<ServedReport> reports, int port) : reports_(std::move(reports)) {
    for (ServedReport& report : reports_) report.folder = fs::weakly_canonical(fs::absolute(report.folder));
    root_ = common_folder(reports_);
    configure();
    port_ = port == 0 ? server_.bind_to_any_port(loopback) : port;
    if (port == 0 ? port_ < 0 : !server_.bind_to_port(loopback, port))
      bad_input("port {} of {} is not free. Choose another --port, or leave that out", port, loopback);
  }

  int port() const { return port_; }
  std::string address() const {
    const Path page = (reports_.front().folder / "index.html").lexically_relative(root_);
    return fmt::format("http://{}:{}/{}{}", loopback, port_, token_, address_of(page).substr(1));
  }

  void run(const Answer& answer) {
    const std::jthread accepting([this] { server_.listen_after_bind(); });
    server_.wait_until_ready();
    std::unique_lock lock(mutex_);
    while (!stop_requested()) {
      if (!has_call_.wait_for(lock, std::chrono::milliseconds(100), [&] { return !calls_.empty(); })) continue;
      Call call = std::move(calls_.front());
      calls_.pop_front();
      lock.unlock();
      call(answer);
      lock.lock();
    }
    is_closing_ = true;
    calls_.clear();
    lock.unlock();
    server_.stop();
  }

 private:
  using Call = std::packaged_task<std::string(const Answer&)>;

  void configure() {
    // NOLINTNEXTLINE(cppcoreguidelines-owning-memory): the server takes the pool
    server_.new_task_queue = [] { return new httplib::ThreadPool(least_threads, most_threads, most_threads); };
    // The default would let another process share the port.
    server_.set_socket_options([](socket_t socket) { httplib::set_socket_opt(socket, SOL_SOCKET, SO_REUSEADDR, 1); });
    server_.set_tcp_nodelay(true);
    server_.set_read_timeout(patience).set_write_timeout(patience).set_keep_alive_timeout(1);
    server_.set_payload_max_length(most_request_bytes);
    server_.set_default_headers({{"Cache-Control", "no-store"},
                                 {"Referrer-Policy", "same-origin"},
                                 {"X-Content-Type-Options", "nosniff"},
                                 {"X-Frame-Options", "DENY"},
                                 {"Cross-Origin-Resource-Policy", "same-origin"}});
    server_.set_pre_routing_handler([this](const httplib::Request& request, httplib::Response& response) {
      if (admits(request)) return httplib::Server::HandlerResponse::Unhandled;
      refuse(response, 403, "Open the address that mechgraph serve has printed.");
      response.set_header("Connection", "close");
      return httplib::Server::HandlerResponse::Handled;
    });
    server_.Get(".*", std::bind_front(&Listener::send_file, this));
    server_.Post(".*", std::bind_front(&Listener::take_call, this));
  }

  bool admits(const httplib::Request& request) const {
    const std::string host = request.get_header_value("Host");
    const std::string start = "/" + token_ + "/";
    // Hashes are compared, so that the time of a refusal says nothing of the token.
    return request.get_header_value_count("Host") == 1 && is_own_host(host) &&
           (!request.has_header("Origin") || request.get_header_value("Origin") == "http://" + host) &&
           sha256(request.path.substr(0, start.size())) == sha256(start);
  }

  /// The report that an admitted request names, and the path within it.
  std::pair<const ServedReport*, Path> place_of(const httplib::Request& request) const {
    const std::string asked = (root_ / "").string() + request.path.substr(token_.size() + 2);
    for (const ServedReport& report : reports_) {
      const std::string start = (report.folder / "").string();
      if (asked.starts_with(start)) return {&report, asked.substr(start.size())};
    }
    return {};
  }

  void send_file(const httplib::Request& request, httplib::Response& response) const {
    const auto [report, file] = place_of(request);
    const char* type = report == nullptr ? nullptr : type_of_report_file(file);
    std::error_code absent;
    // A link might lead out of the report.
    if (type == nullptr || fs::canonical(report->folder / file, absent) != report->folder / file ||
        !fs::is_regular_file(report->folder / file, absent)) {
      refuse(response, 404, "The report has no such file.");
      return;
    }
    std::string content = read_file(report->folder / file, Index{1} << 32);
    if (file == "assets/report.js")
      content.insert(0, fmt::format("window.live = {};\n", format_json_line(report->about)));
    response.set_content(std::move(content), type);
  }

  void take_call(const httplib::Request& request, httplib::Response& response) {
    const auto [report, file] = place_of(request);
    if (report == nullptr || file != "live") {
      refuse(response, 404, "There is no such address.");
    } else if (!request.get_header_value("Content-Type").starts_with("application/json")) {
      refuse(response, 415, "A call is JSON.");
    } else {
      response.set_content(queued(*report, request.body).get(), "application/json");
    }
  }

  /// The answer to come from the thread of `run`. Once that has stopped, it is an exception.
  std::future<std::string> queued(const ServedReport& report, const std::string& request) {
    Call call([&](const Answer& answer) { return answer(report, request); });
    std::future<std::string> answered = call.get_future();
    const std::scoped_lock lock(mutex_);
    if (!is_closing_) calls_.push_back(std::move(call));
    has_call_.notify_one();
    return answered;
  }

  std::vector<ServedReport> reports_;
  Path root_;
  std::string token_ = random_token();
  httplib::Server server_;
  int port_ = 0;

  std::mutex mutex_;
  std::condition_variable has_call_;
  std::deque<Call> calls_;
  bool is_closing_ = false;
};

ReportServer::ReportServer(std::vector<ServedReport> reports, int port)
    : listener_(std::make_unique<Listener>(std::move(reports), port)) {}

ReportServer::~ReportServer() = default;

int ReportServer::port() const {
  return listener_->port();
}

std::string ReportServer::address() const {
  return listener_->address();
}

void ReportServer::run(const Answer& answer) {
  listener_->run(answer);
}

}  // namespace mechgraph
