#include "report/site/files.hpp"

#include "base/files.hpp"

namespace mechgraph {

ReportFiles::ReportFiles(Path folder, const std::string& name)
    : folder_(std::move(folder)), list_(folder_ / "assets" / (name + ".json")) {
  if (!std::filesystem::exists(list_)) return;
  const Json json = read_json(list_);
  const JsonFields list(json, list_.string());
  fingerprint_ = list.get<std::string>("fingerprint");
  earlier_ = list.get<std::set<std::string>>("files");
  if (!std::ranges::all_of(earlier_, stays_inside)) list.wrong_value("files", "one lies outside the report");
}

bool ReportFiles::are_from(const std::string& fingerprint) const {
  return fingerprint == fingerprint_ && std::ranges::all_of(earlier_, [&](const std::string& file) {
           return std::filesystem::exists(folder_ / file);
         });
}

void ReportFiles::start() {
  for (const char* part : {"assets", "data", "figures"}) {
    make_folder(folder_ / part);
    remove_unfinished_files(folder_ / part);
  }
  write_json(list_, {{"fingerprint", ""}, {"files", earlier_}});
}

void ReportFiles::write(const std::string& file, std::string_view content) {
  write_file(folder_ / file, content);
  written_.insert(file);
}

void ReportFiles::finish(const std::string& fingerprint) {
  for (const std::string& file : earlier_) {
    if (!written_.contains(file)) std::filesystem::remove(folder_ / file);
  }
  write_json(list_, {{"fingerprint", fingerprint}, {"files", written_}});
}

void ReportFiles::write_data(const std::string& name, const Json& value) {
  // The name of a file need not be UTF-8.
  write_data_text(name, value.dump(-1, ' ', false, Json::error_handler_t::replace));
}

void ReportFiles::write_data_text(const std::string& name, std::string_view json) {
  // A page that is opened from disk may run a script beside it, but not fetch a file.
  write(data_file(name), fmt::format("receive(\"{}\", {});\n", name, json));
}

}  // namespace mechgraph
