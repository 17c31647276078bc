#include "text/document_files.hpp"

#include <algorithm>

#include "base/files.hpp"
#include "base/json.hpp"
#include "base/lines.hpp"
#include "base/strings.hpp"
#include "base/utf8.hpp"

namespace mechgraph {
namespace {

namespace fs = std::filesystem;

std::vector<Path> files_below(const Path& folder) {
  std::vector<Path> files;
  try {
    // A link that leads back up ends in the system's "too many levels" error.
    for (auto entry = fs::recursive_directory_iterator(folder, fs::directory_options::follow_directory_symlink);
         entry != fs::end(entry); ++entry) {
      const std::string name = entry->path().filename().string();
      if (name.starts_with('.') || name == "__MACOSX" || name == "Thumbs.db" || name == "desktop.ini") {
        entry.disable_recursion_pending();
      } else if (!entry->is_directory()) {
        files.push_back(entry->path());
      }
    }
  } catch (const fs::filesystem_error& error) {
    bad_input("cannot list the corpus folder {}: {}", folder.string(), error.what());
  }
  std::ranges::sort(files);
  return files;
}

std::string text_of_line(std::string_view line, const std::string& field, const std::string& where) {
  if (line.starts_with('[') || line == "{") {
    bad_input(
        "{}: this is one JSON value spread over the file, but JSON Lines has one object in each line. "
        "`jq -c '.[]'` converts an array",
        where);
  }
  const Json json = parse_json(line, where);
  const JsonFields record(json, where);
  if (json.contains(field)) {
    if (!json[field].is_string()) record.wrong_value(field, "a document must be a string");
    return json[field];
  }
  std::vector<std::string> keys;
  for (const auto& item : json.items()) {
    if (lower_case(item.key()) == lower_case(field) && item.value().is_string()) return item.value();
    keys.push_back(item.key());
  }
  bad_input("{}: there is no field \"{}\", only {}. Name the text's field with --corpus.text-field", where, field,
            Json(keys).dump());
}

std::string text_of_file(const Path& file) {
  const std::string text = read_text_file(file, max_document_bytes);
  if (text.find('\0') != std::string::npos) {
    bad_input("{} has NUL bytes, so it is binary or UTF-16. Save it as UTF-8 text, or move it out", file.string());
  }
  return with_unix_line_ends(text);
}

}  // namespace

bool is_json_lines(const Path& file) {
  const std::string extension = lower_case(file.extension().string());
  return extension == ".jsonl" || extension == ".ndjson" || extension == ".json";
}

std::vector<Path> list_corpus_files(const std::vector<Path>& paths) {
  std::vector<Path> files;
  for (const Path& path : paths) {
    std::error_code error;
    if (!fs::exists(path, error)) bad_input("the corpus {} does not exist. Check --corpus.path", path.string());
    const std::vector<Path> found = fs::is_directory(path) ? files_below(path) : std::vector{path};
    files.insert(files.end(), found.begin(), found.end());
  }
  return files;
}

void read_documents(const Path& file, Range bytes, const std::string& text_field, const DocumentVisitor& visit) {
  if (!is_json_lines(file)) {
    if (std::string text = text_of_file(file); !text.empty()) visit(std::move(text), bytes);
    return;
  }
  read_lines(file, bytes, max_document_bytes, [&](const Line& line) {
    std::string text = text_of_line(line.text, text_field, line.where());
    return text.empty() || visit(std::move(text), line.bytes);
  });
}

}  // namespace mechgraph
