:column t string = NULL ;; '' ;; 'abcabc' ;; 'aaaa' ;; ' a,b.c ' ;; 'é😀aé'
:column plain string = 'hello' ;; 'ab' ;; ''
:column part string = NULL ;; '' ;; 'a' ;; 'aa' ;; 'bc' ;; 'é'
:column bin2 binary = NULL ;; X'' ;; X'62' ;; X'F1' ;; X'00FF' ;; X'10'
:column k int = NULL ;; 0 ;; 1 ;; 2 ;; -1 ;; -2 ;; 7 ;; -7
:column cased string = 'Straße ßa' ;; 'ǆa ǅA ﬁx ŉa' ;; 'İİ ıI' ;; 'ΟΔΟΣ ΑΣ.Α Α.Σ Α1Σ Σ ΣΣΣ ΑΣΣ' ;; 'ᾳa ᾼ ᾷ ΐ' ;; 'აბ Ა' ;; 'ɤꟋ 𐵐𐵰' ;; 'ÉMILE zoé' ;; 'mcDONALD o\'neil a-b\tc 1a' ;; 'ⓐb'
:column spaced string = '\u00a0a\u00a0' ;; ' \ta\t ' ;; '   ' ;; 'e\u0301a\r\n' ;; 'a\r\nb' ;; ' \u2003a'
:column wild string = NULL ;; '' ;; '%' ;; '_' ;; 'a%' ;; '%\\%\\_' ;; '%\\\\%' ;; 'up_d%' ;; '\\a' ;; 'a\\' ;; '___😀_' ;; 'HELLO%'

concat(s, s2)
concat(s, NULL)
concat(i, '-', dt, m, b)
concat(bin, bin2)
concat()
s || 1 || s2
concat(array(n), array(1))
concat_ws(s2, s, NULL, 'x')
concat_ws('|', i, m, dt2)
concat_ws(',', array(s2, NULL), split(part, 'a'), array(n))
concat_ws(',')
concat_ws(',', array())
concat_ws(',', map(1, 2))
elt(n, s2, 'b', 3)
elt(k, bin, X'01')
length(s)
array(len(i), char_length(m), character_length(NULL))
array(length(bin), octet_length(bin), bit_length(bin))
array(octet_length(s), bit_length(s))

array(upper(s), lower(s), initcap(s))
array(ucase(cased), lcase(cased), initcap(cased))
upper(b)

substring(t, k)
substring(s, n, n2)
substring(plain, k, 4)
substr(plain, i2, i)
substring(s FROM -3 FOR 2)
substring(s, 0, 2)
substring(l, '2', 3.7)
substring(bin, k, n2)
substring(bin, i)
array(left(t, k), right(t, k))
array(left(plain, i), right(plain, i))
left(bin, k)
overlay(t PLACING 'é_' FROM k)
overlay(t, part, k, n2)
overlay(plain, 'x', i, i2)
overlay(bin, bin2, k)
overlay(bin, 'x', 1)
array(trim(s), ltrim(s), rtrim(s), btrim(s))
array(trim(spaced), ltrim(spaced), rtrim(spaced), reverse(spaced))
array(trim(BOTH part FROM t), trim(LEADING part FROM t), trim(TRAILING part FROM t), trim(part FROM t))
array(trim(part, t), ltrim(part, t), rtrim(part, t), btrim(t, part))
trim(LEADING FROM s)
trim(i)
array(lpad(t, k), rpad(t, k))
array(lpad(t, k, part), rpad(t, k, part))
lpad(i, 6, 0)
lpad(bin, k)
rpad(bin, k, bin2)
repeat(s2, k)
space(k)
reverse(s)
reverse(i)
reverse(bin)
reverse(array(n, 1))
ascii(s)
array(chr(l), char(l))
chr(n + 230)
quote(s)

array(contains(t, part), startswith(t, part), endswith(t, part))
array(contains(bin, bin2), startswith(bin, bin2), endswith(bin, bin2))
contains(i, 1)
replace(t, part)
replace(t, part, s2)
replace(s, NULL, 'x')
translate(t, part, s2)
translate(t, 'abaéc', '1\u00003e')
array(instr(t, part), locate(part, t), position(part IN t))
instr(t, part, k)
instr(t, part, k, n2)
locate(part, t, k)
position('a', t, i)
find_in_set(s2, s)
split_part(t, part, k)
array(split_part(s, ',', 2), split_part(s, ' ', -1))
split_part(t, 'a', i)
substring_index(t, part, k)
array(substring_index(t, 'a', 1), substring_index(t, 'a', -1), substring_index(t, 'a', 2), substring_index(t, 'bc', -2))
array(substring_index(t, 'aa', 2), substring_index(t, 'aa', -1), substring_index(t, 'a', -9), substring_index(t, 'a', 0))

array(s LIKE 'a%', s LIKE '%o%', s NOT LIKE '_', s LIKE '', s LIKE 'up_down%', s LIKE '%\\%\\_', s LIKE '%\\\\%')
s LIKE wild
s ILIKE wild
array(s LIKE '%/%/_' ESCAPE '/', s LIKE '%\\%' ESCAPE '/', s LIKE '%é%é_' ESCAPE 'é', s LIKE '%%%' ESCAPE '#')
array(s ILIKE 'hello%', s ILIKE '%SÃO%', ilike(s, 'A'), like(s, 'a'))
s LIKE ANY ('a%', '%d')
s LIKE 'a\\b'
s LIKE NULL
i LIKE '1%'

SELECT trim(' a'), trim('a' FROM 'b'), ltrim('a', 'b'), substring('a', 1), lpad('a', 2), lpad(X'61', 2), 'a' LIKE 'b',
  'a' LIKE 'b' ESCAPE '/', 'a' ILIKE 'b', replace('a', 'b'), locate('a', 'b'), 'a' || 'b', overlay('a', 'b', 1), upper('a')

:set spark.sql.ansi.enabled=false
elt(n, s2, 'b', 3)
split_part(t, part, k)
substring(plain, num)
:reset
substring_index('a.b.ç.d', '.', n)
array(substring_index('aaçaaa', 'aa', n), string(instr('aaçaaa', 'aa', 2, abs(n) + 1)))
