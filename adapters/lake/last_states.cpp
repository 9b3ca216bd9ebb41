#include "adapters/lake/last_states.hpp"

#include <fmt/format.h>

#include <fstream>

#include "adapters/duckdb/database.hpp"
#include "core/base/json.hpp"

namespace skua::lake {
namespace {

/// The last rows of the op `state` stand for all that was logged up to their sequence. Sequences start again
/// in a new data folder, which a row's tracking id shows, or else its time. Only then does time order the
/// rows, since a clock can go back. In `told`, NaN is a removed value.
constexpr std::string_view kLastStates = R"(
  CREATE VIEW logged AS SELECT *, coalesce(starts_with(tracking_id, {log}), true) AS is_of_log FROM {files};
  SET VARIABLE has_one_log = (SELECT bool_and(is_of_log) FROM logged);
  CREATE VIEW history AS
    SELECT *, CASE WHEN getvariable('has_one_log') THEN sequence ELSE epoch_us(time) END AS moment FROM logged;
  CREATE MACRO told(news, op) AS
    CASE WHEN news IS NOT NULL OR op <> 'upsert' THEN coalesce(try_cast(news::VARCHAR AS DOUBLE), 'nan') END;
  COPY (
    WITH whole AS (SELECT max(moment) AS taken, arg_max(sequence, moment) AS through FROM history WHERE op = 'state'),
    since AS (
      SELECT item_type, id, op, CASE WHEN is_of_log THEN sequence ELSE 0 END AS sequence,
             CASE WHEN op = 'state' THEN 0 ELSE (moment::HUGEINT << 64) + (history.sequence << 20) + entry % (1 << 20) END AS place,
             json_extract(coalesce(changes, '{{}}'), ['$.price', '$.sale_price', '$.stock']) AS news
      FROM history, whole
      WHERE CASE WHEN op = 'state' THEN moment = taken
            ELSE coalesce(moment >= taken OR is_of_log AND moment > taken - 60e6, true) AND coalesce(history.sequence > through, true) END)
    SELECT item_type, id, arg_max(sequence, place) AS sequence, arg_max(op = 'delete', place) AS is_deleted,
           [arg_max(told(news[1], op), place), arg_max(told(news[2], op), place), arg_max(told(news[3], op), place)]::VARCHAR[] AS told
    FROM since GROUP BY item_type, id)
  TO {target} (FORMAT json, USE_TMP_FILE false))";

}  // namespace

std::string last_states_sql(const std::string& files, const std::string& log,
                            const std::filesystem::path& target) {
  return fmt::format(kLastStates, fmt::arg("files", files), fmt::arg("log", duckdb::literal(log)),
                     fmt::arg("target", duckdb::literal(target.string())));
}

void read_last_states(const std::filesystem::path& written,
                      const std::function<void(const signals::LastState&)>& visit) {
  std::ifstream in(written);
  JsonDocument document;
  for (std::string line; std::getline(in, line);) {
    const Json& row = document.parse(line);
    signals::LastState state{parse_item_type(row.at("item_type").text), row.at("id").text,
                             static_cast<Sequence>(row.at("sequence").as_integer()),
                             !row.boolean_or("is_deleted", false)};
    size_t place = 0;
    for (const Json& value : row.at("told")) {
      if (!value.is_null()) state.values.at(place) = std::strtod(std::string(value.text).c_str(), nullptr);
      ++place;
    }
    visit(state);
  }
}

}  // namespace skua::lake
