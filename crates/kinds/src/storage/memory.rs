use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;
use skillfile_lang::{Map, Text};

use super::{Storage, Stored, fits, id_of, merge, ready};

/// Its records are gone when it is dropped.
#[derive(Default)]
pub struct MemoryStorage(Mutex<HashMap<Text, Table>>);

#[derive(Default)]
struct Table {
    last: i64,
    records: BTreeMap<i64, Map>,
    /// For each field that has been filtered by, the numbers of the records with each value.
    indexes: HashMap<Text, HashMap<Text, BTreeSet<i64>>>,
    seeded: HashSet<Text>,
}

impl Table {
    fn put(&mut self, number: i64, record: Map) -> Map {
        for (field, index) in &mut self.indexes {
            record.get(field).map(|value| index.entry(value.to_text()).or_default().insert(number));
        }
        self.records.insert(number, record.clone());
        record
    }

    fn create(&mut self, skill: &str, mut item: Map) -> Map {
        self.last += 1;
        item.insert("id".into(), id_of(skill, self.last).into());
        self.put(self.last, item)
    }

    fn number(&self, id: &str) -> Option<i64> {
        let number = id.rsplit('_').next()?.parse().ok()?;
        (self.records.get(&number)?.get("id")?.as_str() == Some(id)).then_some(number)
    }

    fn take(&mut self, id: &str) -> Option<(i64, Map)> {
        let (number, record) = self.records.remove_entry(&self.number(id)?)?;
        for (field, index) in &mut self.indexes {
            record.get(field).and_then(|value| index.get_mut(&value.to_text())).map(|numbers| numbers.remove(&number));
        }
        Some((number, record))
    }

    fn query(&mut self, filters: &Map) -> Vec<Map> {
        let Some((field, value)) = filters.first() else { return self.records.values().cloned().collect() };
        let index = self.indexes.entry(field.clone()).or_insert_with(|| {
            let mut index = HashMap::<Text, BTreeSet<i64>>::default();
            for (number, value) in self.records.iter().filter_map(|(number, it)| Some((*number, it.get(field)?))) {
                index.entry(value.to_text()).or_default().insert(number);
            }
            index
        });
        let found = index.get(&value.to_text()).into_iter().flatten().filter_map(|number| self.records.get(number));
        found.filter(|record| fits(record, filters)).cloned().collect()
    }
}

impl MemoryStorage {
    fn with<'a, T: Send + 'a>(&self, skill: &str, work: impl FnOnce(&mut Table) -> T) -> Stored<'a, T> {
        ready(Ok(work(self.0.lock().entry(skill.into()).or_default())))
    }
}

impl Storage for MemoryStorage {
    fn create<'a>(&'a self, skill: &'a str, item: Map) -> Stored<'a, Map> {
        self.with(skill, |table| table.create(skill, item))
    }

    fn query<'a>(&'a self, skill: &'a str, filters: &'a Map) -> Stored<'a, Vec<Map>> {
        self.with(skill, |table| table.query(filters))
    }

    fn get<'a>(&'a self, skill: &'a str, id: &'a str) -> Stored<'a, Option<Map>> {
        self.with(skill, |table| table.records.get(&table.number(id)?).cloned())
    }

    fn update<'a>(&'a self, skill: &'a str, id: &'a str, changes: Map) -> Stored<'a, Option<Map>> {
        self.with(skill, |table| {
            let (number, mut record) = table.take(id)?;
            merge(&mut record, changes);
            Some(table.put(number, record))
        })
    }

    fn delete<'a>(&'a self, skill: &'a str, id: &'a str) -> Stored<'a, Option<Map>> {
        self.with(skill, |table| table.take(id).map(|(_, record)| record))
    }

    fn seed<'a>(&'a self, skill: &'a str, user: &'a str, seeds: Vec<Map>) -> Stored<'a, ()> {
        self.with(skill, |table| {
            if table.seeded.insert(user.into()) {
                seeds.into_iter().for_each(|seed| _ = table.create(skill, seed));
            }
        })
    }
}
